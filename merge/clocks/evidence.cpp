#include "merge/clocks/evidence.hpp"

#include <algorithm>
#include <tuple>

namespace mpitap::clocks {
namespace {

constexpr std::size_t transits_between_tidying = 64;
/// A hull has about this many corners however long it is, unless a clock bends within it.
constexpr std::size_t usual_hull = 16;
constexpr unsigned longest_shift = 62;

bool share_pieces(Transit left, Transit right, unsigned shift) {
    return ((left.sent ^ right.sent) | (left.arrived ^ right.arrived)) >> shift == 0;
}

/// Whether `middle` is on or above the line through the others, and so says nothing new.
bool is_implied(Transit first, Transit middle, Transit last) {
    return __int128_t{middle.arrived - first.arrived} * (last.sent - first.sent) >=
           __int128_t{last.arrived - first.arrived} * (middle.sent - first.sent);
}

/// Drops most of a piece's transits without sorting them: those above the line from the quickest
/// of its first few to the quickest of its last. Returns how many are left.
std::size_t drop_slow_ones(std::span<Transit> transits, unsigned shift) {
    const auto quickest = [](std::span<const Transit> some) {
        return *std::min_element(some.begin(), some.end(), [](Transit left, Transit right) {
            return left.arrived - left.sent < right.arrived - right.sent;
        });
    };
    const std::size_t eighth = transits.size() / 8;
    if (eighth < 2) {
        return transits.size();
    }
    const Transit first = quickest(transits.first(eighth));
    const Transit last = quickest(transits.last(eighth));
    if (!share_pieces(first, last, shift)) {
        return transits.size();
    }
    std::size_t kept = 0;
    for (const Transit transit : transits) {
        transits[kept] = transit;
        const bool is_between = transit.sent > first.sent && transit.sent < last.sent;
        kept +=
            is_between && share_pieces(first, transit, shift) && is_implied(first, transit, last)
                ? 0
                : 1;
    }
    return kept;
}

}  // namespace

void keep_hulls(std::vector<Transit>& transits, unsigned shift, std::size_t from) {
    const std::span<Transit> all = std::span(transits).subspan(from);
    const std::span<Transit> rest = all.first(drop_slow_ones(all, shift));
    const auto order = [&](Transit transit) {
        return std::tuple(transit.sent >> shift, transit.arrived >> shift, transit.sent,
                          transit.arrived);
    };
    const auto precedes = [&](Transit left, Transit right) { return order(left) < order(right); };
    if (!std::is_sorted(rest.begin(), rest.end(), precedes)) {
        std::sort(rest.begin(), rest.end(), precedes);
    }
    std::size_t kept = 0;
    std::size_t hull = 0;  // where the one at hand begins
    for (const Transit transit : rest) {
        if (kept > 0 && !share_pieces(rest[kept - 1], transit, shift)) {
            hull = kept;
        }
        if (kept > hull && rest[kept - 1].sent == transit.sent) {
            continue;
        }
        while (kept >= hull + 2 && is_implied(rest[kept - 2], rest[kept - 1], transit)) {
            --kept;
        }
        // No clock runs backwards, so a later send that arrived no later implies it too.
        while (kept > hull && rest[kept - 1].arrived >= transit.arrived) {
            --kept;
        }
        rest[kept++] = transit;
    }
    transits.resize(from + kept);
}

HostPair& HostPairs::add_host_pair(std::uint32_t from, std::uint32_t to) {
    index_.emplace(key_of(from, to), static_cast<std::uint32_t>(host_pairs_.size()));
    return host_pairs_.emplace_back(HostPair{from, to, {}, 0, usual_hull});
}

void HostPairs::tidy(HostPair& host_pair) {
    std::vector<Transit>& transits = host_pair.transits;
    keep_hulls(transits, shift_, host_pair.settled);
    std::size_t settled =
        transits.size() - std::min(transits.size() - host_pair.settled, 2 * usual_hull);
    while (!share_pieces(transits[settled], transits.back(), shift_)) {
        ++settled;
    }
    settled_ += settled - host_pair.settled;
    host_pair.settled = settled;
    host_pair.tidy_at = transits.size() + std::clamp(budget_ / host_pairs_.size(), usual_hull,
                                                     transits_between_tidying);
    if (settled_ > std::max(budget_, 4 * usual_hull * host_pairs_.size())) {
        shrink();
    }
}

void HostPairs::shrink() {
    const std::size_t target = settled_ * 2 / 3;
    // Transits come in no order of time, so the settled ones may imply each other as they are.
    for (bool is_first = true; settled_ > target; is_first = false) {
        const bool is_one_piece =
            std::all_of(host_pairs_.begin(), host_pairs_.end(), [&](const HostPair& host_pair) {
                return share_pieces(host_pair.transits.front(), host_pair.transits.back(), shift_);
            });
        const bool can_lengthen = !is_one_piece && shift_ < longest_shift;
        const bool thins = !is_first && !can_lengthen;
        shift_ += !is_first && can_lengthen ? 1 : 0;
        is_sample_ |= thins;
        settled_ = 0;
        for (HostPair& host_pair : host_pairs_) {
            std::vector<Transit>& transits = host_pair.transits;
            keep_hulls(transits, shift_);
            if (thins) {
                bool drops = true;
                std::erase_if(transits, [&](Transit /*each*/) { return drops = !drops; });
            }
            transits.shrink_to_fit();
            host_pair.settled = transits.size() - 1;
            host_pair.tidy_at = transits.size() + usual_hull;
            settled_ += host_pair.settled;
        }
    }
}

void Barriers::add(const std::vector<std::uint32_t>& hosts,
                   std::span<const BarrierInterval> intervals, std::int64_t looseness) {
    const auto [place, is_new] = index_.try_emplace(hosts, groups_.size());
    BarrierGroup& group =
        is_new ? groups_.emplace_back(BarrierGroup{hosts, {}, {}, 0}) : groups_[place->second];
    if (group.seen++ % stride_ == 0) {
        group.intervals.insert(group.intervals.end(), intervals.begin(), intervals.end());
        group.looseness.push_back(looseness);
        intervals_ += is_new ? 0 : intervals.size();  // the first of a group is always kept
    } else if (looseness < group.looseness.back()) {
        std::copy_backward(intervals.begin(), intervals.end(), group.intervals.end());
        group.looseness.back() = looseness;
    }
    if (intervals_ > budget_) {
        halve();
    }
}

void Barriers::halve() {
    stride_ *= 2;
    intervals_ = 0;
    for (BarrierGroup& group : groups_) {
        BarrierGroup half{group.hosts, {}, {}, group.seen};
        for (std::size_t first = 0; first < group.size(); first += 2) {
            const std::size_t second = std::min(first + 1, group.size() - 1);
            const std::size_t best =
                group.looseness[second] < group.looseness[first] ? second : first;
            half.intervals.insert(half.intervals.end(), group[best].begin(), group[best].end());
            half.looseness.push_back(group.looseness[best]);
        }
        group = std::move(half);
        intervals_ += group.intervals.size() - group.hosts.size();
    }
}

}  // namespace mpitap::clocks
