#include "merge/discover/anchors.hpp"

#include <algorithm>
#include <cmath>
#include <span>
#include <tuple>

#include "merge/discover/wall_time.hpp"

namespace mpitap::discover {
namespace {

constexpr std::size_t kept_at_each_end = 6;
/// No reading reaches this, and sums and differences of smaller ones cannot overflow.
constexpr std::int64_t beyond_any_reading = std::int64_t{1} << 62;

bool precedes(const Anchor& left, const Anchor& right) {
    return std::tie(left.ticks, left.monotonic_ns, left.wall_ns) <
           std::tie(right.ticks, right.monotonic_ns, right.wall_ns);
}

/// The stretch between two neighbouring anchors.
struct Stretch {
    const Anchor* from;
    const Anchor* to;

    [[nodiscard]] double ticks() const { return static_cast<double>(to->ticks - from->ticks); }
    [[nodiscard]] double ns() const {
        return static_cast<double>(to->monotonic_ns - from->monotonic_ns);
    }
    [[nodiscard]] double rate() const { return ns() / ticks(); }
    /// Short stretches are imprecise, but one long absurd stretch must not outvote the rest.
    [[nodiscard]] double weight() const { return std::min(ns(), 1e6); }
    /// Counters run at 1 MHz to 100 GHz.
    [[nodiscard]] bool is_possible() const {
        return ticks() > 0 && rate() >= 0.01 && rate() <= 1000;
    }
    [[nodiscard]] bool agrees_with(double ns_per_tick) const {
        return std::abs(ns() - ticks() * ns_per_tick) <= 1e4 + std::abs(ns()) / 100;
    }
};

double median_rate(std::vector<Stretch> stretches) {
    std::stable_sort(stretches.begin(), stretches.end(),
                     [](Stretch left, Stretch right) { return left.rate() < right.rate(); });
    double half = 0;
    for (const Stretch stretch : stretches) {
        half += stretch.weight() / 2;
    }
    for (const Stretch stretch : stretches) {
        if ((half -= stretch.weight()) <= 0) {
            return stretch.rate();
        }
    }
    return stretches.back().rate();
}

/// Leaves out the stretches that touch an absurd anchor or span a suspension of the machine.
std::vector<Stretch> agreeing_stretches(std::span<const Anchor> anchors) {
    std::vector<Stretch> all;
    std::vector<Stretch> possible;
    for (std::size_t index = 1; index < anchors.size(); ++index) {
        all.push_back({&anchors[index - 1], &anchors[index]});
        if (all.back().is_possible()) {
            possible.push_back(all.back());
        }
    }
    if (possible.empty()) {
        return {};
    }
    const double rate = median_rate(possible);
    std::erase_if(all, [&](Stretch stretch) { return !stretch.agrees_with(rate); });
    return all;
}

/// `at`, with the wall clock that most of the anchors near it vouch for.
Anchor with_median_wall(Anchor at, std::span<const Anchor> near, double ns_per_tick) {
    std::vector<std::int64_t> walls;
    for (const Anchor& anchor : near) {
        const double since = static_cast<double>(at.ticks - anchor.ticks) * ns_per_tick;
        walls.push_back(anchor.wall_ns + std::llround(std::clamp(since, -1e18, 1e18)));
    }
    std::sort(walls.begin(), walls.end());
    const std::int64_t median = walls[walls.size() / 2];
    // Its own reading is exact, while the others have been carried here at an estimated rate.
    if (walls.size() > 2 && std::abs(median - at.wall_ns) > 1'000'000) {
        at.wall_ns = std::clamp<std::int64_t>(median, 0, beyond_any_reading);
    }
    return at;
}

}  // namespace

void Anchors::add(const Anchor& anchor) {
    const auto is_reading = [](std::int64_t value) {
        return value >= 0 && value < beyond_any_reading;
    };
    const bool is_blank = anchor.ticks == 0 && anchor.monotonic_ns == 0 && anchor.wall_ns == 0;
    if (is_blank || !is_reading(anchor.ticks) || !is_reading(anchor.monotonic_ns) ||
        !is_reading(anchor.wall_ns)) {
        return;
    }
    const auto place = std::lower_bound(kept_.begin(), kept_.end(), anchor, precedes);
    if (place != kept_.end() && !precedes(anchor, *place)) {
        return;
    }
    kept_.insert(place, anchor);
    if (kept_.size() > 2 * kept_at_each_end) {
        kept_.erase(kept_.begin() + kept_at_each_end);
    }
}

void Anchors::add(const Anchors& others) {
    for (const Anchor& anchor : others.kept_) {
        add(anchor);
    }
}

TickLine Anchors::fit() const {
    TickLine line;
    if (kept_.empty()) {
        return line;
    }
    std::span<const Anchor> sane = kept_;
    double ticks = 0;
    double ns = 0;
    const std::vector<Stretch> stretches = agreeing_stretches(kept_);
    for (const Stretch stretch : stretches) {
        ticks += stretch.ticks();
        ns += stretch.ns();
    }
    if (ticks > 0 && ns > 0) {
        line.ns_per_tick = std::clamp(ns / ticks, 0.01, 1000.0);
        line.rate_known = true;
        const Anchor* first = stretches.front().from;
        // An anchor with a late reading of the other clocks still marks the start.
        while (first != kept_.data() &&
               Stretch{first - 1, first}.ticks() * line.ns_per_tick < second_ns) {
            --first;
        }
        sane = {first, stretches.back().to + 1};
    }
    if (std::all_of(sane.begin(), sane.end(), [](const Anchor& anchor) {
            return std::abs(anchor.ticks - anchor.monotonic_ns) < 100'000;
        })) {
        line.ns_per_tick = 1;  // the ticks are the monotonic clock
        line.rate_known = true;
    }
    const std::size_t voters = std::min<std::size_t>(sane.size(), 3);
    line.first = with_median_wall(sane.front(), sane.first(voters), line.ns_per_tick);
    line.last = with_median_wall(sane.back(), sane.last(voters), line.ns_per_tick);
    return line;
}

}  // namespace mpitap::discover
