#include "merge/export/tracks.hpp"

#include <fmt/core.h>

namespace mpitap::exports {

std::string Track::name() const {
    return thread == requests ? "requests"
           : overlap == 0     ? fmt::format("thread {}", thread)
                              : fmt::format("thread {}, overlapping calls {}", thread, overlap);
}

TrackLayout::TrackLayout(const Trace& trace, const Selection& selection)
    : trace_(trace), scope_(trace, selection), threads_(trace.job().ranks.size()) {}

void TrackLayout::lay_out() {
    timeline::read_in_order(trace_, scope_, *this);
    for (auto& rank : threads_) {
        for (auto& [number, own] : rank) {
            leave_regions(own, 0);
        }
    }
}

Track TrackLayout::new_track(std::uint32_t thread, std::uint32_t overlap) {
    const Track track{tracks_++, rank_, thread, overlap};
    add_track(track);
    return track;
}

Track TrackLayout::track(Thread& own, std::uint32_t thread, std::uint32_t overlap) {
    while (own.tracks.size() <= overlap) {
        own.tracks.push_back(new_track(thread, own.tracks.size()));
    }
    return own.tracks[overlap];
}

void TrackLayout::begin_rank(const timeline::RankTimeline& rank) {
    rank_ = rank.rank();
    // Regions may have ended in a chunk that is lost, or that lies before the window.
    for (const timeline::ThreadState& thread : rank.state().threads) {
        Thread& own = threads_[rank_][thread.number];
        const auto ended = std::mismatch(
            own.entered.begin(), own.entered.end(), thread.regions.begin(), thread.regions.end(),
            [](const Entered& entered, const index::OpenRegion& open) {
                return entered.region == open.region && entered.begin_ns == open.begin_ns;
            });
        leave_regions(own, ended.first - own.entered.begin());
    }
}

void TrackLayout::on_step(const timeline::Step& step) {
    const timeline::TimedCall& call = step.call;
    if (!step.selected || index::changes_regions(*step.event.head)) {
        return;
    }
    Thread& own = threads_[rank_][call.thread];
    enter_regions(own, *step.thread);
    std::uint32_t overlap = 0;
    if (call.start < own.now) {
        overlap = 1 + own.overlaps.place(call.start, call.end);
    } else {
        own.now = call.end;
    }
    add_call(track(own, call.thread, overlap), step);
}

void TrackLayout::on_region(const timeline::RegionInstance& instance) {
    Thread& own = threads_[rank_][instance.thread.number];
    const bool is_in_window = scope_.window().overlaps({instance.open.begin_ns, instance.end_ns});
    if (is_in_window && scope_.has_region(instance.open.region)) {
        enter_regions(own, instance.thread);
    }
    if (is_in_window && own.entered.size() == instance.thread.regions.size()) {
        own.now = std::max(own.now, instance.end_ns);
    }
    leave_regions(own, instance.thread.regions.size() - 1);
}

void TrackLayout::enter_regions(Thread& own, const timeline::ThreadState& thread) {
    while (own.entered.size() < thread.regions.size()) {
        const index::OpenRegion& open = thread.regions[own.entered.size()];
        own.entered.push_back({open.region, open.begin_ns});
        own.now = std::max(own.now, open.begin_ns);
        enter_region(track(own, thread.number), own.now,
                     trace_.outline().regions[open.region].name);
    }
}

void TrackLayout::leave_regions(Thread& own, std::size_t depth) {
    for (; own.entered.size() > depth; own.entered.pop_back()) {
        leave_region(own.tracks.front(), own.now,
                     trace_.outline().regions[own.entered.back().region].name);
    }
}

}  // namespace mpitap::exports
