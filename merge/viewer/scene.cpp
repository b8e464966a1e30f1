#include "merge/viewer/scene.hpp"

#include "core/tables/job_state.hpp"

namespace mpitap::viewer {
namespace {

constexpr std::uint32_t parts_shown = 4;

std::uint32_t threads_of(const RankInfo& rank) { return std::max(1U, rank.threads); }

}  // namespace

Category category_of(Call call) {
    const CallInfo& about = info(call);
    if (about.is_point_to_point() || about.kind == Kind::start) {
        return Category::message;
    }
    if (about.acts_on_requests()) {
        return Category::completion;
    }
    if (about.is_collective()) {
        return Category::collective;
    }
    return about.is_file_access() || about.is_one_sided() ? Category::data_access : Category::other;
}

Axes::Axes(const Job& whole_job, const Selection& chosen)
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

std::array<WaitMark, 2> waits_in(matching::Operations operations, const Axes& axes) {
    const matching::Operation* longest = timeline::longest_wait(operations);
    if (longest == nullptr || !axes.lanes.has(longest->rank)) {
        return {};
    }
    const timeline::Wait wait = timeline::wait_of(*longest);
    const auto mark = [&](const matching::CallSpan& call, std::int64_t to_ns,
                          std::int64_t busy_ns) {
        // A call that never returned keeps its own category.
        const bool shown = call.selected && call.end != never;
        return WaitMark{{axes.lanes.of(longest->rank, call.thread), call.start, to_ns,
                         shown ? busy_ns : 0, category_of(call.call)},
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

CallFeed::CallFeed(const Axes& axes)
    : axes_(axes), regions_(axes.job), paused_since_(axes.job.ranks.size(), never) {
    for (std::size_t call = 0; call < call_count; ++call) {
        categories_[call] = category_of(static_cast<Call>(call));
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
    for (std::int32_t rank = 0; rank < std::ssize(axes_.job.ranks); ++rank) {
        for (std::uint32_t thread = 0; thread < threads_of(axes_.job.ranks[rank]); ++thread) {
            if (paused_since_[rank] != never ||
                regions_.current(rank, thread) != timeline::no_region) {
                return true;
            }
        }
    }
    return false;
}

void CallFeed::finish(const matching::MatchCounts& /*counts*/) {
    for (std::int32_t rank = 0; rank < std::ssize(axes_.job.ranks); ++rank) {
        const RankInfo& about = axes_.job.ranks[rank];
        if (!axes_.lanes.has(rank)) {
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
        if (axes_.window.overlaps({instance.begin_ns, instance.end_ns})) {
            add_region({axes_.lanes.of(rank, thread), instance});
        }
    }
}

void CallFeed::blank(std::int32_t rank, std::uint32_t thread, std::int64_t from_ns,
                     std::int64_t to_ns) {
    from_ns = std::max(from_ns, axes_.window.from_ns);
    to_ns = std::min(to_ns, axes_.window.to_ns);
    if (from_ns < to_ns) {
        add_blank(
            {axes_.lanes.of(rank, thread), from_ns, to_ns, to_ns - from_ns, Category::unrecorded});
    }
}

void CallFeed::blank_rank(std::int32_t rank, std::int64_t from_ns, std::int64_t to_ns) {
    const std::uint32_t threads = std::min(threads_of(axes_.job.ranks[rank]), Lanes::most_per_rank);
    for (std::uint32_t thread = 0; thread < threads; ++thread) {
        blank(rank, thread, from_ns, to_ns);
    }
}

}  // namespace mpitap::viewer
