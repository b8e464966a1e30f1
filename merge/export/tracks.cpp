#include "merge/export/tracks.hpp"

#include <fmt/core.h>

#include "core/support/units.hpp"

namespace mpitap::exports {

std::string Track::name() const {
    return overlap == 0 ? fmt::format("thread {}", thread)
                        : fmt::format("thread {}, overlapping calls {}", thread, overlap);
}

TrackLayout::TrackLayout(const Job& job, const Selection& selection)
    : job_(job), selection_(selection), regions_(job), threads_(job.ranks.size()) {}

std::vector<std::string> TrackLayout::run(const Trace& trace) {
    analysis::analyse(trace, selection_, *this);
    return notices_;
}

const Track& TrackLayout::track_of(std::int32_t rank, std::uint32_t thread) {
    return track(threads_(rank, thread), rank, thread);
}

const Track& TrackLayout::track(Thread& state, std::int32_t rank, std::uint32_t thread,
                                std::uint32_t overlap) {
    while (state.tracks.size() <= overlap) {
        state.tracks.push_back(
            {tracks_++, rank, thread, static_cast<std::uint32_t>(state.tracks.size())});
        add_track(state.tracks.back());
    }
    return state.tracks[overlap];
}

void TrackLayout::on_step(const matching::Step& step) {
    const Event& event = step.event;
    const bool has_rank = selection_.has_rank(event.rank);
    const bool selected = selection_.has(event);
    for (const matching::Operation* operation : step.posted) {
        selected_[*operation] = {selected, false, has_rank && !event->is(flags::outside_region)};
    }
    for (const matching::Operation* operation : step.completed) {
        selected_[*operation].completion = selected;
    }
    if (has_rank && !info(event->call).is_mpi()) {
        follow_regions(event);
    }
    if (!selected || event->call == Call::region_begin || event->call == Call::region_end) {
        return;
    }
    Thread& state = threads_(event.rank, event.thread);
    enter_regions(state, event.rank, event.thread);
    const std::int64_t end =
        event->returned() ? event->end : std::max(event->start, job_.ranks[event.rank].last_ns);
    std::uint32_t overlap = 0;
    if (event->start < state.now) {
        overlap = 1 + state.overlaps.place(event->start, end);
    } else {
        state.now = end;
    }
    add_call(track(state, event.rank, event.thread, overlap), step, end);
}

void TrackLayout::on_completion(matching::Operations operations) {
    for (const matching::Operation* operation : operations) {
        if (const std::optional<std::int64_t> end = request_end(*operation)) {
            add_request(*operation, *end);
        }
    }
}

void TrackLayout::follow_regions(const Event& event) {
    leave_regions(regions_.feed(event), event.rank, event.thread);
    std::vector<OpenRegion>& open = threads_(event.rank, event.thread).regions;
    if (regions_.depth(regions_.current(event.rank, event.thread)) > open.size()) {
        open.push_back({event->start, event->tag, !event->is(flags::outside_region)});
    }
}

void TrackLayout::enter_regions(Thread& state, std::int32_t rank, std::uint32_t thread) {
    for (; state.entered < state.regions.size(); ++state.entered) {
        const OpenRegion& region = state.regions[state.entered];
        state.now = std::max(state.now, region.begin_ns);
        enter_region(track(state, rank, thread), state.now, region.name);
    }
}

void TrackLayout::leave_regions(std::span<const timeline::RegionInstance> closed, std::int32_t rank,
                                std::uint32_t thread) {
    Thread& state = threads_(rank, thread);
    for (const timeline::RegionInstance& region : closed) {
        if (state.regions.back().wanted &&
            selection_.window.overlaps({region.begin_ns, region.end_ns})) {
            enter_regions(state, rank, thread);
        }
        if (state.entered == state.regions.size()) {
            --state.entered;

            state.now = std::max(state.now, region.end_ns);
            leave_region(track(state, rank, thread), state.now, state.regions.back().name);
        }
        state.regions.pop_back();
    }
}

void TrackLayout::finish(const matching::MatchCounts& counts) {
    for (std::int32_t rank = 0; rank < std::ssize(job_.ranks); ++rank) {
        threads_.each_of(rank, [&](std::uint32_t thread, const Thread& state) {
            if (!state.regions.empty()) {
                leave_regions(regions_.close_all(rank, thread), rank, thread);
            }
        });
    }
    if ((wants() & matching::hears::messages) != 0) {
        notices_ = counts.notices();
    }
    if (backward_messages_ > 0) {
        notices_.push_back(fmt::format(
            "No arrow is drawn for {} that the hosts' clocks show arriving before being sent.",
            counted(backward_messages_, "message")));
    }
}

std::optional<std::int64_t> TrackLayout::request_end(const matching::Operation& operation) {
    if (operation.request == no_request || operation.closing == matching::Closing::unseen ||
        !selected_[operation].lifetime) {
        return std::nullopt;
    }
    const std::int64_t last_sign = job_.ranks[operation.rank].last_ns;
    const std::int64_t end =
        std::max(operation.posting.start, operation.closing == matching::Closing::open
                                              ? last_sign
                                              : std::min(operation.completion.end, last_sign));
    return selection_.window.overlaps({operation.posting.start, end}) ? std::optional(end)
                                                                      : std::nullopt;
}

std::optional<std::int64_t> TrackLayout::arrival(const matching::Operation& send,
                                                 const matching::Operation& receive) {
    const matching::CallSpan& completion = receive.completion;
    if (!receive.is_completed() || !selected_[send].posting || !selected_[receive].completion) {
        return std::nullopt;
    }
    // Viewers take an arrow's direction from its times, so it goes to the end of the receive.
    const std::int64_t time = std::max(completion.start, completion.end - 1);
    if (time < send.posting.start) {
        ++backward_messages_;
        return std::nullopt;
    }
    return time;
}

}  // namespace mpitap::exports
