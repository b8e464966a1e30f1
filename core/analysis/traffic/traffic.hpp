// Who talks to whom, how much, and in which pattern. The definitions are in docs/traffic.md.
#pragma once

#include "core/analysis/analysis.hpp"
#include "core/analysis/traffic/messages.hpp"
#include "core/analysis/traffic/steps.hpp"

namespace mpitap {

class Traffic final : public Analysis {
public:
    /// Reads the trace once by itself: to split the steps, it must know them beforehand.
    Traffic(const Trace& trace, const Selection& selection);

    [[nodiscard]] unsigned wants() const override {
        return hears::steps | hears::messages | hears::completions;
    }
    void on_step(const Step& step) override { steps_.feed(step); }
    void on_completion(Operations operations) override { messages_.add(operations); }
    void on_unmatched(const Operation& operation) override { messages_.add_unmatched(operation); }
    void finish(const MatchCounts& counts) override { counts_ = counts; }

    [[nodiscard]] Result result() const override;
    [[nodiscard]] const Messages& messages() const { return messages_; }

private:
    const Job& job_;
    Pattern pattern_;
    StepSplitter steps_;
    Messages messages_;
    MatchCounts counts_;
};

Result traffic_of(const Trace& trace, const Selection& selection = {});

}  // namespace mpitap
