#include "merge/clocks/conversion.hpp"

#include <cmath>
#include <utility>

namespace mpitap::clocks {

Conversion::Conversion(const discover::TickLine& line, std::int64_t start_ns, Correction correction)
    : first_ticks_(line.first.ticks),
      rate_(std::llround(std::ldexp(line.ns_per_tick, fraction_bits))),
      start_ns_(std::clamp(start_ns, -latest_ns, latest_ns)),
      correction_(std::move(correction)) {
    constexpr double reach_ns = 0x1p60;  // 36 years
    const std::int64_t reach = std::llround(reach_ns / std::max(line.ns_per_tick, 1.0));
    lowest_ = first_ticks_ - reach;
    highest_ = first_ticks_ + reach;
}

}  // namespace mpitap::clocks
