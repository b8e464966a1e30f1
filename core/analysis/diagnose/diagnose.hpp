// Why did it hang or die? The rules are in docs/hangs.md.
#pragma once

#include <memory>

#include "core/analysis/analysis.hpp"

namespace mpitap::diagnose {

/// Describes the end of the trace, so it must be shown all of it. The selection narrows its rows.
class Diagnosis : public analysis::Analysis {
public:
    Diagnosis(const Job& job, const Selection& selection);
    ~Diagnosis() override;

    [[nodiscard]] unsigned wants() const override {
        return matching::hears::messages | matching::hears::collectives |
               matching::hears::completions;
    }
    void on_batch(std::span<const Event> events) override;
    void on_message(const matching::Operation& send, const matching::Operation& receive) override;
    void on_unmatched(const matching::Operation& operation) override;
    void on_collective(const matching::Collective& collective) override;
    void on_completion(matching::Operations operations) override;
    void finish(const matching::MatchCounts& counts) override;

    /// The tables for people, with alike ranks grouped.
    [[nodiscard]] Result result() const override;
    /// The table `ranks`. Its `waits_for` lists may add up to the square of the ranks.
    [[nodiscard]] Table each_rank() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

/// Reads the whole trace, whatever the selected window. The table `ranks`, if any, comes first.
Result diagnose(const Trace& trace, const Selection& selection = {}, bool with_each_rank = true);

}  // namespace mpitap::diagnose
