#include "core/analysis/traffic/routes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <optional>

namespace mpitap::traffic {
namespace {

constexpr std::int64_t least_exchanges = 3;
constexpr std::size_t most_partners = 128;
constexpr std::int64_t most_rounds_per_exchange = 8;
/// Past this many routes of one thread, the rarer half is let go.
constexpr std::size_t most_routes = 4096;

/// Four steps to each power of two.
constexpr std::uint8_t gap_code(std::int64_t time_ns) {
    const auto time = static_cast<std::uint64_t>(std::max<std::int64_t>(time_ns, 4));
    const auto shift = static_cast<unsigned>(std::bit_width(time)) - 3;
    return static_cast<std::uint8_t>(shift * 4UL + (time >> shift));
}

/// A gap is long if it is about ten times the others, and more than a few calls take.
constexpr int long_gap_lead = 13;
constexpr int least_long_gap = gap_code(2000);

/// A short gap is no more than packing and unpacking a message may take. Longer ones are steps,
/// even if every nth of those is much longer for its output.
int longest_short_gap(const Route& route) {
    return gap_code(10'000 + 5 * (route.bytes / route.rounds));
}

/// Whether the median gap before one of every `period` rounds is long, and the others short.
bool has_period(const Route& route, std::int64_t period) {
    constexpr std::int64_t kept = std::tuple_size_v<decltype(route.gaps)>;
    const std::int64_t first = std::max<std::int64_t>(route.rounds - kept, 1);
    int longest = 0;
    int second = 0;
    for (std::int64_t phase = 0; phase < period; ++phase) {
        std::array<int, kept> gaps{};
        std::ptrdiff_t count = 0;
        for (std::int64_t round = first + phase; round < route.rounds; round += period) {
            gaps[count++] = route.gaps[round % kept];
        }
        auto* const median = gaps.data() + (count - 1) / 2;
        std::nth_element(gaps.data(), median, gaps.data() + count);
        second = std::max(second, std::min(longest, *median));
        longest = std::max(longest, *median);
    }
    return longest >= least_long_gap && longest >= second + long_gap_lead &&
           second <= longest_short_gap(route);
}

/// Counts that differ by less than this are alike: set-up and a window's edges add a few. Partners
/// that are drawn at random differ by more.
std::int64_t slack(std::int64_t count) { return 2 + std::llround(std::sqrt(count) / 4); }

std::optional<RegularSite> as_regular(const std::vector<const Route*>& routes) {
    std::vector<std::int64_t> counts;
    RegularSite site;
    for (const Route* route : routes) {
        counts.push_back(route->exchanges());
        site.messages += route->messages;
        site.bytes += route->bytes;
    }
    const std::int64_t most = *std::max_element(counts.begin(), counts.end());
    std::int64_t regular_messages = 0;
    std::vector<std::int64_t> regular_counts;
    for (std::size_t index = 0; index < routes.size(); ++index) {
        const std::int64_t count = counts[index];
        if (count < least_exchanges || 2 * count + slack(most) < most) {
            continue;
        }
        if (site.partners.empty() || count < site.exchanges) {
            site.marker = *routes[index];
            site.exchanges = count;
        }
        site.partners.push_back(routes[index]->partner);
        regular_messages += routes[index]->messages;
        regular_counts.push_back(count);
    }
    const auto is_alike = [&](std::int64_t count) {
        return count - site.exchanges <= slack(count) ||
               std::abs(count - 2 * site.exchanges) <= slack(count);
    };
    if (2 * regular_messages <= site.messages || site.partners.size() > most_partners ||
        !std::all_of(regular_counts.begin(), regular_counts.end(), is_alike)) {
        return std::nullopt;
    }
    return site;
}

}  // namespace

std::int64_t Route::exchanges() const {
    const std::int64_t longest = std::min(most_rounds_per_exchange, rounds / least_exchanges);
    for (std::int64_t period = 2; period <= longest; ++period) {
        if (has_period(*this, period)) {
            return (rounds + period - 1) / period;
        }
    }
    return rounds;
}

inline Route& Routes::route_of(std::uint32_t site, std::int32_t partner) {
    const std::uint64_t key = pair_key(site, partner);
    if (const auto place = index_.find(key); place != index_.end()) [[likely]] {
        return routes_[place->second];
    }
    index_.emplace(key, routes_.size());
    return routes_.emplace_back(Route{site, partner});
}

void Routes::add_send(const index::Operation& send, std::int32_t partner, std::int64_t outside_ns) {
    if (routes_.size() > most_routes) [[unlikely]] {
        drop_rare_routes();
    }
    Route& route = route_of(send.site, partner);
    if (route.rounds == 0) {
        route.call = send.call;
        route.first_ns = send.posting.start;
    }
    if (route.rounds == 0 || route.completions != completions_) {
        const auto place = static_cast<std::size_t>(route.rounds++) % route.gaps.size();
        route.gaps[place] = gap_code(outside_ns - route.outside_ns);
        route.outside_ns = outside_ns;
        route.completions = completions_;
    }
    ++route.messages;
    route.bytes += std::max<std::int64_t>(send.sent_bytes, 0);
    route.last_ns = send.posting.start;
}

void Routes::drop_rare_routes() {
    std::vector<Route> old;
    old.swap(routes_);
    index_.clear();
    const auto middle = old.begin() + std::ssize(old) / 2;
    std::nth_element(old.begin(), middle, old.end(), [](const Route& a, const Route& b) {
        return std::pair(a.rounds, a.last_ns) > std::pair(b.rounds, b.last_ns);
    });
    std::for_each(old.begin(), middle,
                  [&](const Route& kept) { route_of(kept.site, kept.partner) = kept; });
    // Only a site that keeps a route needs to know what it lost.
    std::vector<std::uint32_t> sites;
    for (const Route& kept : routes_) {
        sites.push_back(kept.site);
    }
    std::sort(sites.begin(), sites.end());
    std::for_each(middle, old.end(), [&](const Route& dropped) {
        if (std::binary_search(sites.begin(), sites.end(), dropped.site)) {
            Route& rest = route_of(dropped.site, absent);
            rest.messages += dropped.messages;
            rest.bytes += dropped.bytes;
        }
    });
}

std::vector<RegularSite> Routes::regular_sites() const {
    std::map<std::uint32_t, std::vector<const Route*>> by_site;
    for (const Route& route : routes_) {
        by_site[route.site].push_back(&route);
    }
    std::vector<RegularSite> sites;
    for (const auto& [site, routes] : by_site) {
        if (auto regular = as_regular(routes)) {
            sites.push_back(std::move(*regular));
        }
    }
    return sites;
}

}  // namespace mpitap::traffic
