// From evidence to a setting for each clock.
#pragma once

#include <span>

#include "merge/clocks/clocks.hpp"
#include "merge/clocks/evidence.hpp"

namespace mpitap::clocks {

/// A barrier that constrains the fit.
struct ActiveBarrier {
    const BarrierGroup* group = nullptr;
    std::size_t barrier = 0;
};

struct Fit {
    std::vector<ClockSetting> settings;
    std::vector<bool> has_evidence;  // by host
    std::uint32_t reference = 0;     // the host whose clock is taken as right
    unsigned shift = 0;              // of every correction
    /// The evidence that matters at that shift. It points into the Evidence.
    std::vector<HostPair> host_pairs;
    std::vector<ActiveBarrier> active_barriers;
    /// Of all the evidence, under the settings; negative if some is violated.
    std::int64_t least_slack_ns = never;

    /// On the common clock, from the reference's start.
    [[nodiscard]] std::int64_t time_of(std::uint32_t host, std::int64_t local_ns) const;
    /// The last entry into a barrier and the first exit, on that clock.
    [[nodiscard]] BarrierInterval overlap_of(std::span<const std::uint32_t> hosts,
                                             std::span<const BarrierInterval> intervals) const;
    [[nodiscard]] BarrierInterval overlap_of(ActiveBarrier active) const {
        return overlap_of(active.group->hosts, (*active.group)[active.barrier]);
    }
};

/// Uses the fewest pieces that explain the evidence, and stays near the wall clock where the
/// evidence allows. Local times are below `span_ns`. It goes on from an `earlier` fit to part of
/// the evidence, if given one.
Fit fit_clocks(const Evidence& evidence, const Clocks& clocks, std::int64_t span_ns,
               const Fit* earlier = nullptr);

}  // namespace mpitap::clocks
