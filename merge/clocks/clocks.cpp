#include "merge/clocks/clocks.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mpitap::clocks {

std::uint32_t ClockDomains::add(const Process& process, const discover::Anchors& anchors,
                                std::optional<std::int64_t> ready_ticks) {
    const auto [entry, is_new] =
        numbers_.try_emplace(process.clock_domain, static_cast<std::uint32_t>(domains_.size()));
    if (is_new) {
        domains_.push_back({process.host, {}, {}});
    }
    Domain& domain = domains_[entry->second];
    domain.anchors.add(process.start);
    domain.anchors.add(anchors);
    domain.ready_ticks = domain.ready_ticks ? domain.ready_ticks : ready_ticks;
    return entry->second;
}

Clocks::Clocks(const ClockDomains& domains) {
    for (const ClockDomains::Domain& domain : domains.domains_) {
        lines_.push_back(domain.anchors.fit());
        hosts_.emplace_back().name = domain.host;
        ready_ns_.emplace_back();
        if (domain.ready_ticks) {
            ready_ns_.back() = Conversion(lines_.back(), 0)(*domain.ready_ticks);
        }
    }
    set(by_wall_clock());
    if (hosts_.size() == 1) {  // one clock cannot disagree with itself
        hosts_[0].fitted = true;
        hosts_[0].maybe_earlier_ns = hosts_[0].maybe_later_ns = 0;
    }
}

std::vector<ClockSetting> Clocks::by_wall_clock() const {
    // A domain without a single anchor has no wall clock, and takes another's.
    const auto known =
        std::find_if(lines_.begin(), lines_.end(),
                     [](const discover::TickLine& line) { return line.first.wall_ns != 0; });
    std::vector<ClockSetting> settings;
    settings.reserve(lines_.size());
    for (const discover::TickLine& line : lines_) {
        const bool borrows = line.first.wall_ns == 0 && known != lines_.end();
        settings.push_back({(borrows ? *known : line).first.wall_ns});
    }
    return settings;
}

std::vector<ClockSetting> Clocks::by_mpi_init() const {
    std::vector<ClockSetting> settings = by_wall_clock();
    std::optional<std::int64_t> ready_wall_ns;
    for (std::size_t host = 0; host < settings.size(); ++host) {
        if (ready_ns_[host]) {
            ready_wall_ns = ready_wall_ns.value_or(settings[host].wall_ns + *ready_ns_[host]);
            settings[host].wall_ns = *ready_wall_ns - *ready_ns_[host];
        }
    }
    return settings;
}

void Clocks::set(std::vector<ClockSetting> settings) {
    start_wall_ns_ = settings.empty() ? 0 : never;
    for (const ClockSetting& setting : settings) {
        start_wall_ns_ = std::min(start_wall_ns_, setting.wall_ns);
    }
    conversions_.clear();
    for (std::size_t host = 0; host < settings.size(); ++host) {
        conversions_.emplace_back(lines_[host], settings[host].wall_ns - start_wall_ns_,
                                  std::move(settings[host].correction));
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

}  // namespace mpitap::clocks
