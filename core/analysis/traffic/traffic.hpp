// Who talks to whom, how much, and in which pattern. The definitions are in docs/traffic.md.
#pragma once

#include "core/analysis/analysis.hpp"
#include "core/analysis/traffic/messages.hpp"
#include "core/analysis/traffic/steps.hpp"

namespace mpitap::traffic {

class Traffic final : public analysis::Analysis {
public:
    /// Reads the trace once by itself: to split the steps, it must know them beforehand.
    Traffic(const Trace& trace, const Selection& selection);

    [[nodiscard]] unsigned wants() const override {
        return matching::hears::steps | matching::hears::messages | matching::hears::completions;
    }
    void on_step(const matching::Step& step) override { steps_.feed(step); }
    void on_completion(matching::Operations operations) override { messages_.add(operations); }
    void on_unmatched(const matching::Operation& operation) override {
        messages_.add_unmatched(operation);
    }
    void finish(const matching::MatchCounts& counts) override { counts_ = counts; }

    [[nodiscard]] Result result() const override;
    [[nodiscard]] const Messages& messages() const { return messages_; }

private:
    const Job& job_;
    Pattern pattern_;
    StepSplitter steps_;
    Messages messages_;
    matching::MatchCounts counts_;
};

Result traffic_of(const Trace& trace, const Selection& selection = {});

}  // namespace mpitap::traffic
