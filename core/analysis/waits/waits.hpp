// Who waited for whom, and what is on the critical path. See docs/waits.md.
#pragma once

#include <cstdint>
#include <future>
#include <vector>

#include "core/analysis/analysis.hpp"
#include "core/analysis/waits/attribution.hpp"

namespace mpitap {

class Waits : public Analysis {
public:
    Waits(const Job& job, const Selection& selection);

    [[nodiscard]] unsigned wants() const override { return hears::steps | hears::completions; }
    void on_step(const Step& step) override;
    void on_completion(Operations operations) override;
    void on_caught_up() override;
    void finish(const MatchCounts& counts) override;

    [[nodiscard]] Result result() const override;
    [[nodiscard]] std::vector<Finding> findings() const;
    /// The critical path in order of time, in a few thousand pieces at most. After finish().
    [[nodiscard]] const std::vector<waits::PathSegment>& critical_segments() const {
        return path_.segments();
    }

private:
    [[nodiscard]] waits::Notes::Charge charge_for(const Operation& op) const;
    void hand_over();

    const Job& job_;
    Selection selection_;
    waits::Notes notes_;
    // These belong to the other thread until `following_` is ready.
    waits::Attribution attribution_;
    waits::Notes handed_over_;
    alignas(64) std::future<void> following_;
    // After finish().
    std::vector<waits::WaitEntry> entries_;
    waits::Path path_{0};
    MatchCounts counts_;
};

}  // namespace mpitap
