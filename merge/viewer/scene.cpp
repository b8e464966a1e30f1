#include "merge/viewer/scene.hpp"

#include "core/tables/job_state.hpp"

namespace mpitap::viewer {

Axes::Axes(const Trace& whole_trace, const Selection& selection)
    : trace(whole_trace),
      job(trace.job()),
      scope(trace, selection),
      lanes(job, selection),
      window(selection.window) {
    const bool finished = job_ending(job).state == JobState::finished;
    const std::int64_t end = job.duration_ns + (finished ? 0 : job.duration_ns / 20);
    window.from_ns = std::min(window.from_ns, end);
    window.to_ns = std::max(window.from_ns + 1, std::min(window.to_ns, end));
}

void CallMark::assign(const timeline::Step& step) {
    constexpr std::uint32_t parts_shown = 4;
    rank = step.event.rank;
    parts = step.event.part_count;
    call = step.call;
    awaited = timeline::awaited_in(step);
    records.assign(step.event.head, step.event.head + 1 + std::min(parts, parts_shown));
}

void Blanks::begin(const timeline::RankTimeline& rank) {
    rank_ = &rank;
    unrecorded_.begin(rank);
}

void Blanks::follow(const timeline::Step& step) {
    if (step.call.call == Call::pause || step.call.call == Call::resume) {
        unrecorded_.follow(*rank_, step, visitor(rank_->rank()));
    }
}

void Blanks::end() const {
    unrecorded_.end(*rank_, axes_.job.ranks[rank_->rank()], visitor(rank_->rank()));
}

void Blanks::visit_absent_ranks() const {
    for (std::int32_t rank = 0; rank < std::ssize(axes_.job.ranks); ++rank) {
        if (axes_.lanes.has(rank) && !axes_.job.ranks[rank].present) {
            visitor(rank)(timeline::Unrecorded::all_threads, axes_.window);
        }
    }
}

timeline::Unrecorded::Visitor Blanks::visitor(std::int32_t rank) const {
    return [this, rank](std::uint32_t thread, Window stretch) {
        if (thread != timeline::Unrecorded::all_threads) {
            return visit_({rank, thread, stretch});
        }
        const auto threads = std::clamp(axes_.job.ranks[rank].threads, 1U, Lanes::most_per_rank);
        for (thread = 0; thread < threads; ++thread) {
            visit_({rank, thread, stretch});
        }
    };
}

}  // namespace mpitap::viewer
