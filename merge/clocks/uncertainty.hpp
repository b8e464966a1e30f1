// How far each host's fitted times may be from the reference's clock.
//
// If a message has slack s after the fit, its receiver's times are at most s too late, compared
// with its sender's. Along a path of hosts such bounds add up, so the best is a shortest path.
#pragma once

#include "merge/clocks/fit.hpp"

namespace mpitap::clocks {

/// Sets `maybe_earlier_ns` and `maybe_later_ns`, for any local time up to `span_ns`. The hosts
/// must have their `drift_ppm`.
void state_uncertainty(const Fit& fit, std::int64_t span_ns, std::span<Host> hosts);

}  // namespace mpitap::clocks
