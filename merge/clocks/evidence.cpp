#include "merge/clocks/evidence.hpp"

#include <algorithm>
#include <tuple>

namespace mpitap::clocks {
namespace {

constexpr std::size_t passages_between_tidying = 64;
/// A hull has about this many corners however long it is, unless a clock bends within it.
constexpr std::size_t usual_hull = 16;
constexpr unsigned longest_shift = 62;

bool share_pieces(Passage left, Passage right, unsigned shift) {
    return ((left.sent ^ right.sent) | (left.arrived ^ right.arrived)) >> shift == 0;
}

/// Whether `middle` is on or above the line through the others, and so says nothing new.
bool is_implied(Passage first, Passage middle, Passage last) {
    return __int128_t{middle.arrived - first.arrived} * (last.sent - first.sent) >=
           __int128_t{last.arrived - first.arrived} * (middle.sent - first.sent);
}

/// Drops most of a piece's passages without sorting them: those above the line from the quickest
/// of its first few to the quickest of its last. Returns how many are left.
std::size_t drop_slow_ones(std::span<Passage> passages, unsigned shift) {
    const auto quickest = [](std::span<const Passage> some) {
        return *std::min_element(some.begin(), some.end(), [](Passage left, Passage right) {
            return left.arrived - left.sent < right.arrived - right.sent;
        });
    };
    const std::size_t eighth = passages.size() / 8;
    if (eighth < 2) {
        return passages.size();
    }
    const Passage first = quickest(passages.first(eighth));
    const Passage last = quickest(passages.last(eighth));
    if (!share_pieces(first, last, shift)) {
        return passages.size();
    }
    std::size_t kept = 0;
    for (const Passage passage : passages) {
        passages[kept] = passage;
        const bool is_between = passage.sent > first.sent && passage.sent < last.sent;
        kept +=
            is_between && share_pieces(first, passage, shift) && is_implied(first, passage, last)
                ? 0
                : 1;
    }
    return kept;
}

}  // namespace

void keep_hulls(std::vector<Passage>& passages, unsigned shift, std::size_t from) {
    const std::span<Passage> all = std::span(passages).subspan(from);
    const std::span<Passage> rest = all.first(drop_slow_ones(all, shift));
    const auto order = [&](Passage passage) {
        return std::tuple(passage.sent >> shift, passage.arrived >> shift, passage.sent,
                          passage.arrived);
    };
    const auto precedes = [&](Passage left, Passage right) { return order(left) < order(right); };
    if (!std::is_sorted(rest.begin(), rest.end(), precedes)) {
        std::sort(rest.begin(), rest.end(), precedes);
    }
    std::size_t kept = 0;
    std::size_t hull = 0;  // where the one at hand begins
    for (const Passage passage : rest) {
        if (kept > 0 && !share_pieces(rest[kept - 1], passage, shift)) {
            hull = kept;
        }
        if (kept > hull && rest[kept - 1].sent == passage.sent) {
            continue;
        }
        while (kept >= hull + 2 && is_implied(rest[kept - 2], rest[kept - 1], passage)) {
            --kept;
        }
        // No clock runs backwards, so a later send that arrived no later implies it too.
        while (kept > hull && rest[kept - 1].arrived >= passage.arrived) {
            --kept;
        }
        rest[kept++] = passage;
    }
    passages.resize(from + kept);
}

Link& Links::add_link(std::uint32_t from, std::uint32_t to) {
    index_.emplace(key_of(from, to), static_cast<std::uint32_t>(links_.size()));
    return links_.emplace_back(Link{from, to, {}, 0, usual_hull});
}

void Links::tidy(Link& link) {
    std::vector<Passage>& passages = link.passages;
    keep_hulls(passages, shift_, link.settled);
    std::size_t settled =
        passages.size() - std::min(passages.size() - link.settled, 2 * usual_hull);
    while (!share_pieces(passages[settled], passages.back(), shift_)) {
        ++settled;
    }
    settled_ += settled - link.settled;
    link.settled = settled;
    link.tidy_at =
        passages.size() + std::clamp(budget_ / links_.size(), usual_hull, passages_between_tidying);
    if (settled_ > std::max(budget_, 4 * usual_hull * links_.size())) {
        shrink();
    }
}

void Links::shrink() {
    const std::size_t target = settled_ * 2 / 3;
    while (settled_ > target) {
        const bool is_one_piece = std::all_of(links_.begin(), links_.end(), [&](const Link& link) {
            return share_pieces(link.passages.front(), link.passages.back(), shift_);
        });
        const bool can_lengthen = !is_one_piece && shift_ < longest_shift;
        shift_ += can_lengthen ? 1 : 0;
        is_sample_ |= !can_lengthen;
        settled_ = 0;
        for (Link& link : links_) {
            std::vector<Passage>& passages = link.passages;
            keep_hulls(passages, shift_);
            if (!can_lengthen) {
                bool drops = true;
                std::erase_if(passages, [&](Passage /*each*/) { return drops = !drops; });
            }
            passages.shrink_to_fit();
            link.settled = passages.size() - 1;
            link.tidy_at = passages.size() + usual_hull;
            settled_ += link.settled;
        }
    }
}

void Gatherings::add(const std::vector<std::uint32_t>& hosts, std::span<const Stay> stays,
                     std::int64_t looseness) {
    const auto [place, is_new] = index_.try_emplace(hosts, circles_.size());
    Circle& circle =
        is_new ? circles_.emplace_back(Circle{hosts, {}, {}, 0}) : circles_[place->second];
    if (circle.seen++ % stride_ == 0) {
        circle.stays.insert(circle.stays.end(), stays.begin(), stays.end());
        circle.looseness.push_back(looseness);
        stays_ += is_new ? 0 : stays.size();  // the first of a circle always stays
    } else if (looseness < circle.looseness.back()) {
        std::copy_backward(stays.begin(), stays.end(), circle.stays.end());
        circle.looseness.back() = looseness;
    }
    if (stays_ > budget_) {
        halve();
    }
}

void Gatherings::halve() {
    stride_ *= 2;
    stays_ = 0;
    for (Circle& circle : circles_) {
        Circle half{circle.hosts, {}, {}, circle.seen};
        for (std::size_t first = 0; first < circle.size(); first += 2) {
            const std::size_t second = std::min(first + 1, circle.size() - 1);
            const std::size_t best =
                circle.looseness[second] < circle.looseness[first] ? second : first;
            half.stays.insert(half.stays.end(), circle[best].begin(), circle[best].end());
            half.looseness.push_back(circle.looseness[best]);
        }
        circle = std::move(half);
        stays_ += circle.stays.size() - circle.hosts.size();
    }
}

}  // namespace mpitap::clocks
