#include "merge/viewer/scene.hpp"

#include "core/tables/job_state.hpp"

namespace mpitap::viewer {
namespace {

constexpr std::uint32_t parts_shown = 4;

std::uint32_t threads_of(const RankInfo& rank) { return std::max(1U, rank.threads); }

}  // namespace

Shade shade_of(Call call) {
    const CallInfo& about = info(call);
    if (about.is_point_to_point() || about.kind == Kind::start) {
        return Shade::message;
    }
    if (about.kind >= Kind::wait && about.kind <= Kind::request_free) {
        return Shade::completion;
    }
    if (about.is_collective()) {
        return Shade::collective;
    }
    const bool is_one_sided = about.kind >= Kind::one_sided && about.kind <= Kind::window_sync;
    return about.is_file_access() || is_one_sided ? Shade::data_access : Shade::other;
}

Frame::Frame(const Job& whole_job, const Selection& chosen)
    : job(whole_job), selection(chosen), lanes(job, selection), window(selection.window) {
    const bool finished = job_ending(job).state == JobState::finished;
    const std::int64_t end = job.duration_ns + (finished ? 0 : job.duration_ns / 20);
    window.from_ns = std::min(window.from_ns, end);
    window.to_ns = std::max(window.from_ns + 1, std::min(window.to_ns, end));
}

void CallMark::assign(const Span& where, const Event& event) {
    span = where;
    parts = event.part_count;
    records.assign(event.head, event.head + 1 + std::min(parts, parts_shown));
}

std::array<WaitMark, 2> waits_in(matching::Operations operations, const Frame& frame) {
    const matching::Operation* longest = timeline::longest_wait(operations);
    if (longest == nullptr || !frame.lanes.has(longest->rank)) {
        return {};
    }
    const timeline::Wait wait = timeline::wait_of(*longest);
    const auto mark = [&](const matching::CallSpan& call, std::int64_t to_ns,
                          std::int64_t busy_ns) {
        // A call that never returned keeps its own shade.
        const bool shown = call.selected && call.end != never;
        return WaitMark{{frame.lanes.of(longest->rank, call.thread), call.start, to_ns,
                         shown ? busy_ns : 0, shade_of(call.call)},
                        timeline::wait_kind(*longest),
                        longest->awaited->rank};
    };
    const matching::CallSpan& call = longest->completion;
    const matching::Polls* polls = longest->polls;
    return {
        mark(call, call.start + wait.call_ns, wait.call_ns),
        polls == nullptr
            ? WaitMark{}
            : mark(polls->last,
                   std::clamp(longest->awaited->posting.start, polls->last.start, polls->last.end),
                   wait.polls_ns - std::min(wait.polls_ns, polls->earlier_inside))};
}

CallFeed::CallFeed(const Frame& frame)
    : frame_(frame), regions_(frame.job), paused_since_(frame.job.ranks.size(), never) {
    for (std::size_t call = 0; call < call_count; ++call) {
        shades_[call] = shade_of(static_cast<Call>(call));
    }
}

void CallFeed::follow(const Event& event) {
    close(regions_.feed(event), event.rank, event.thread);
    std::int64_t& paused_since = paused_since_[event.rank];
    if (event->call == Call::pause) {
        paused_since = std::min(paused_since, event->start);
    } else if (event->call == Call::resume) {
        blank_rank(event.rank, std::exchange(paused_since, never), event->start);
    }
}

bool CallFeed::is_anything_open() const {
    for (std::int32_t rank = 0; rank < std::ssize(frame_.job.ranks); ++rank) {
        for (std::uint32_t thread = 0; thread < threads_of(frame_.job.ranks[rank]); ++thread) {
            if (paused_since_[rank] != never ||
                regions_.current(rank, thread) != timeline::no_region) {
                return true;
            }
        }
    }
    return false;
}

void CallFeed::finish(const matching::MatchCounts& /*counts*/) {
    for (std::int32_t rank = 0; rank < std::ssize(frame_.job.ranks); ++rank) {
        const RankInfo& about = frame_.job.ranks[rank];
        if (!frame_.lanes.has(rank)) {
            continue;
        }
        for (std::uint32_t thread = 0; thread < threads_of(about); ++thread) {
            if (regions_.current(rank, thread) != timeline::no_region) {
                close(regions_.close_all(rank, thread), rank, thread);
            }
        }
        if (!about.present || !about.selected) {
            blank_rank(rank, 0, never);
            continue;
        }
        blank_rank(rank, paused_since_[rank], about.last_ns);
        for (const Gap& gap : about.gaps) {
            blank(rank, gap.thread, gap.from_ns, gap.to_ns);
        }
    }
}

void CallFeed::close(std::span<const timeline::RegionInstance> instances, std::int32_t rank,
                     std::uint32_t thread) {
    for (const timeline::RegionInstance& instance : instances) {
        if (frame_.window.overlaps({instance.begin_ns, instance.end_ns})) {
            add_region({frame_.lanes.of(rank, thread), instance});
        }
    }
}

void CallFeed::blank(std::int32_t rank, std::uint32_t thread, std::int64_t from_ns,
                     std::int64_t to_ns) {
    from_ns = std::max(from_ns, frame_.window.from_ns);
    to_ns = std::min(to_ns, frame_.window.to_ns);
    if (from_ns < to_ns) {
        add_blank(
            {frame_.lanes.of(rank, thread), from_ns, to_ns, to_ns - from_ns, Shade::unrecorded});
    }
}

void CallFeed::blank_rank(std::int32_t rank, std::int64_t from_ns, std::int64_t to_ns) {
    const std::uint32_t threads =
        std::min(threads_of(frame_.job.ranks[rank]), Lanes::most_per_rank);
    for (std::uint32_t thread = 0; thread < threads; ++thread) {
        blank(rank, thread, from_ns, to_ns);
    }
}

}  // namespace mpitap::viewer
