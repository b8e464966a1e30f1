#include "merge/clocks/clocks.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mpitap {

std::uint32_t ClockDomains::add(const Process& process, const Anchors& anchors) {
    const auto [entry, is_new] =
        numbers_.try_emplace(process.clock_domain, static_cast<std::uint32_t>(domains_.size()));
    if (is_new) {
        domains_.push_back({process.host, {}});
    }
    Anchors& pooled = domains_[entry->second].anchors;
    pooled.add(process.start);
    pooled.add(anchors);
    return entry->second;
}

Clocks::Clocks(const ClockDomains& domains) {
    for (const ClockDomains::Domain& domain : domains.domains_) {
        lines_.push_back(domain.anchors.fit());
        hosts_.emplace_back().name = domain.host;
        // A domain without a single anchor has no wall clock, and starts with the job.
        const std::int64_t wall_ns = lines_.back().first.wall_ns;
        if (wall_ns != 0 && (start_wall_ns_ == 0 || wall_ns < start_wall_ns_)) {
            start_wall_ns_ = wall_ns;
        }
    }
    for (const TickLine& line : lines_) {
        conversions_.emplace_back(line,
                                  std::max<std::int64_t>(line.first.wall_ns - start_wall_ns_, 0));
    }
    if (hosts_.size() == 1) {  // one clock cannot disagree with itself
        hosts_[0].fitted = true;
        hosts_[0].maybe_earlier_ns = hosts_[0].maybe_later_ns = 0;
    }
}

std::vector<std::string> Clocks::troubles() const {
    std::vector<std::string> troubles;
    for (std::size_t host = 0; host < lines_.size(); ++host) {
        if (!lines_[host].rate_known) {
            troubles.push_back(
                fmt::format("The rate of the clock on {} is unknown, so its times assume 1 GHz.",
                            hosts_[host].name));
        }
    }
    return troubles;
}

std::int64_t Clocks::from_wall(std::int64_t wall_ns) const {
    if (lines_.empty()) {
        return 0;
    }
    const Anchor& last = lines_[0].last;
    const __int128_t time = __int128_t{wall_ns} - last.wall_ns + conversions_[0](last.ticks);
    return static_cast<std::int64_t>(std::clamp<__int128_t>(time, 0, Conversion::latest_ns));
}

}  // namespace mpitap
