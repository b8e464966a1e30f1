// Who waited for whom, and what is on the critical path. See docs/waits.md.
#pragma once

#include <cstdint>
#include <future>
#include <vector>

#include "core/analysis/analysis.hpp"
#include "core/analysis/waits/attribution.hpp"

namespace mpitap::waits {

class Waits : public analysis::Analysis {
public:
    Waits(const Job& job, const Selection& selection);

    [[nodiscard]] unsigned wants() const override {
        return matching::hears::steps | matching::hears::completions;
    }
    void on_step(const matching::Step& step) override;
    void on_completion(matching::Operations operations) override;
    void on_caught_up() override;
    void finish(const matching::MatchCounts& counts) override;

    [[nodiscard]] Result result() const override;
    [[nodiscard]] std::vector<Finding> findings() const;
    /// The critical path in order of time, in a few thousand pieces at most. After finish().
    [[nodiscard]] const std::vector<PathSegment>& critical_segments() const {
        return path_.segments();
    }

private:
    [[nodiscard]] Notes::Charge charge_for(const matching::Operation& op) const;
    void hand_over();

    const Job& job_;
    Selection selection_;
    Notes notes_;
    // These belong to the other thread until `following_` is ready.
    Attribution attribution_;
    Notes handed_over_;
    alignas(64) std::future<void> following_;
    // After finish().
    std::vector<WaitEntry> entries_;
    Path path_{0};
    matching::MatchCounts counts_;
};

}  // namespace mpitap::waits
