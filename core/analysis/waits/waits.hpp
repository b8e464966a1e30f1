// Who waited for whom, and what is on the critical path. See docs/waits.md.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/analysis/analysis.hpp"
#include "core/analysis/waits/timelines.hpp"
#include "core/analysis/waits/totals.hpp"

namespace mpitap {

class Waits : public Analysis {
public:
    Waits(const Job& job, const Selection& selection);

    [[nodiscard]] unsigned wants() const override { return hears::steps | hears::completions; }
    void on_step(const Step& step) override;
    void on_completion(Operations operations) override;
    void finish(const MatchCounts& counts) override;

    [[nodiscard]] Result result() const override;
    [[nodiscard]] std::vector<Finding> findings() const override;
    /// The critical path in order of time, in a few thousand pieces at most. After finish().
    [[nodiscard]] const std::vector<waits::PathSegment>& critical_segments() const {
        return path_.segments();
    }

private:
    /// By an operation's slot. `before` stays held until the slot is used again, since the
    /// operation may be awaited long after its own completion.
    struct Legs {
        waits::Leg* before = nullptr;
        waits::Leg* completion = nullptr;
    };

    void charge(const Operation& op, waits::Leg* call);
    void record(const Operation& op, const CallSpan& call, std::int64_t time_ns,
                const waits::Blame& blame);

    const Job& job_;
    Selection selection_;
    waits::Timelines timelines_;
    std::vector<Legs> legs_;
    waits::WaitTotals totals_;
    // After finish().
    std::vector<waits::WaitEntry> entries_;
    waits::Path path_{0};
    MatchCounts counts_;
};

}  // namespace mpitap
