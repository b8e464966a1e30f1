#include "merge/viewer/detail_windows.hpp"

#include <algorithm>
#include <optional>

namespace mpitap::viewer {
namespace {

constexpr std::int64_t records_in_detail_windows = 72'000;
/// In a wider job a detail window would be too short to show a pattern.
constexpr std::uint32_t lanes_in_detail_window = 64;

/// The events on one side of a moment.
class Flank {
public:
    void add(std::int64_t distance_ns, std::int64_t records) {
        events_.emplace_back(distance_ns, records);
        records_ += records;
    }

    [[nodiscard]] std::int64_t records() const { return records_; }

    /// Takes the nearest events out of the budget. Returns the distance of the first that is left.
    std::optional<std::int64_t> spend(std::int64_t& budget) {
        if (std::ssize(events_) > budget) {
            std::nth_element(events_.begin(), events_.begin() + budget, events_.end());
            events_.resize(budget + 1);
        }
        std::sort(events_.begin(), events_.end());
        for (const auto& [distance_ns, records] : events_) {
            if (records > budget) {
                return distance_ns;
            }
            budget -= records;
        }
        return std::nullopt;
    }

private:
    std::vector<std::pair<std::int64_t, std::int64_t>> events_;
    std::int64_t records_ = 0;
};

/// Narrows a detail window to some records around a moment, a third of them before it.
class Narrowing final : public timeline::Listener {
public:
    Narrowing(const Axes& axes, const DetailWindow& widest, std::int64_t moment_ns)
        : axes_(axes),
          widest_(widest),
          moment_ns_(widest.window.clip(moment_ns)),
          slices_(widest.slices(axes)) {}

    [[nodiscard]] bool needs_links() const override { return false; }

    void on_step(const timeline::Step& step) override {
        const std::int64_t start = step.call.start;
        if (step.selected &&
            widest_.has(axes_.lanes.of(step.event.rank, step.event.thread), {start, start})) {
            (start < moment_ns_ ? before_ : after_)
                .add(std::abs(start - moment_ns_), std::ssize(step.event.records()));
        }
    }

    /// Reads outwards from the moment.
    DetailWindow narrow(std::int64_t budget) {
        timeline::SliceReader reader(axes_.trace, axes_.scope, {this});
        const std::size_t middle = axes_.trace.outline().slice_at(moment_ns_);
        const auto later = std::partition_point(slices_.begin(), slices_.end(),
                                                [&](auto& one) { return one.number <= middle; });
        DetailWindow narrowed = widest_;
        std::int64_t left = budget / 3;
        for (auto slice = later; slice != slices_.begin() && before_.records() <= left;) {
            reader.read(*--slice);
        }
        if (const auto distance_ns = before_.spend(left)) {
            narrowed.window.from_ns = moment_ns_ - *distance_ns + 1;
        }
        left += budget - budget / 3;
        for (auto slice = later; slice != slices_.end() && after_.records() <= left; ++slice) {
            reader.read(*slice);
        }
        if (const auto distance_ns = after_.spend(left)) {
            narrowed.window.to_ns = std::max(moment_ns_, moment_ns_ + *distance_ns - 1);
        }
        return narrowed;
    }

private:
    const Axes& axes_;
    DetailWindow widest_;
    std::int64_t moment_ns_;
    std::vector<timeline::Slice> slices_;
    Flank before_;
    Flank after_;
};

DetailWindow lanes_around(const Axes& axes, std::uint32_t lane) {
    const std::uint32_t lanes = std::min(lanes_in_detail_window, axes.lanes.size());
    const std::uint32_t first =
        std::min(lane - std::min(lane, lanes / 2), axes.lanes.size() - lanes);
    return {axes.window, first, first + lanes - 1};
}

}  // namespace

std::vector<timeline::Slice> DetailWindow::slices(const Axes& axes) const {
    std::vector<std::int32_t> ranks;
    for (std::int32_t rank = axes.lanes.all()[first_lane].first_rank;
         rank <= axes.lanes.all()[last_lane].last_rank; ++rank) {
        if (axes.lanes.has(rank)) {
            ranks.push_back(rank);
        }
    }
    return timeline::slices_of(axes.trace, {axes.trace, {window, RankList(ranks)}}, false);
}

std::vector<DetailWindow> choose_detail_windows(const Axes& axes,
                                                const std::vector<Finding>& findings,
                                                std::int64_t typical_ns) {
    std::vector<Narrowing> places{{axes, lanes_around(axes, 0), typical_ns}};
    for (const Finding& finding : findings) {
        if (finding.moment_ns) {
            const bool has_lane = finding.rank && axes.lanes.has(*finding.rank);
            const std::uint32_t lane = has_lane ? axes.lanes.of(*finding.rank, 0) : 0;
            places.emplace_back(axes, lanes_around(axes, lane), *finding.moment_ns);
        }
    }
    std::vector<DetailWindow> windows(places.size());
    pipeline(
        "", places.size(),
        [&](std::size_t place) {
            windows[place] = places[place].narrow(records_in_detail_windows / std::ssize(places));
            return Sequel();
        },
        Backlog::any);
    return windows;
}

}  // namespace mpitap::viewer
