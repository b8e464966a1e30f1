#include "core/analysis/waits/walk.hpp"

#include <algorithm>
#include <map>

#include "core/tables/findings.hpp"

namespace mpitap::waits {
namespace {

/// After a window, slices are read until they have this many events.
constexpr std::uint64_t events_ahead = 1U << 17U;

std::int64_t entry_time(const Graph& graph, const PathEnd& end) {
    return std::min(graph.slice.to_ns, end.time_ns);
}

bool is_within(const Jump* jump, const Graph& graph) {
    return jump != nullptr && jump->at_ns >= graph.slice.from_ns;
}

/// Adds the parts of one stay on a thread.
struct PathWriter {
    const timeline::Scope& scope;
    Path& path;
    std::int32_t rank;

    void add(const Code& code, index::RegionId region, Window time) const {
        if (time.length_ns() > 0 && scope.has_region(region)) {
            path.add_time({rank, code}, time.length_ns());
            if (scope.is_region_only()) [[unlikely]] {
                path.add_stay(rank, time);
            }
        }
    }

    void add_legs(Thread& thread, Window time) const {
        const std::vector<Leg>& legs = thread.legs;
        for (std::uint32_t at = thread.leg_before(time.to_ns);
             at > 0 && legs[at].end > time.from_ns; --at) {
            const Leg& leg = legs[at];
            add(Code::of_call(leg.point()), leg.call_region, time.clip({leg.start, leg.end}));
            add(thread.stretch_of(at), leg.region, time.clip({legs[at - 1].end, leg.start}));
        }
    }
};

}  // namespace

PathEnd::PathEnd(const index::Outline& outline) {
    for (std::int32_t rank = 0; rank < std::ssize(outline.ranks); ++rank) {
        if (outline.ranks[rank].work_to_ns > time_ns) {
            time_ns = outline.ranks[rank].work_to_ns;
            thread = {rank, outline.ranks[rank].last_thread};
        }
    }
}

[[gnu::flatten]] std::vector<Passage> passages_of(Graph& graph, const PathEnd& end) {
    std::vector<Passage> passages;
    passages.reserve(graph.threads.size());
    for (Thread& first : graph.threads) {
        // Each jump is marked with the first passage through it, so that none is followed twice.
        ThreadId exit = first.id;
        std::int64_t time_ns = entry_time(graph, end) + 1;
        for (Thread* thread = &first; thread != nullptr; thread = graph.find(exit)) {
            Jump* const jump = thread->jump_before(time_ns);
            if (!is_within(jump, graph)) {
                exit = thread->begins ? ThreadId() : exit;
                break;
            }
            if (jump->exit != none) {
                exit = passages[jump->exit].exit;
                break;
            }
            jump->exit = passages.size();
            exit = jump->partner;
            time_ns = jump->at_ns;
        }
        passages.push_back({first.id, exit, first.is_free});
    }
    return passages;
}

[[gnu::flatten]] void add_path(Graph& graph, ThreadId entry, const PathEnd& end,
                               const index::Outline& outline, const timeline::Scope& scope,
                               Path& path) {
    std::int64_t time_ns = entry_time(graph, end);
    std::int64_t before_ns = time_ns + 1;
    for (ThreadId id = entry;;) {
        Thread* const thread = graph.find(id);
        const Jump* const jump = thread != nullptr ? thread->jump_before(before_ns) : nullptr;
        const bool jumps = is_within(jump, graph);
        // Earlier slices do not know a thread that begins in this one.
        const std::int64_t from_ns = jumps                                 ? jump->at_ns
                                     : thread != nullptr && thread->begins ? 0
                                                                           : graph.slice.from_ns;
        Window time = scope.window().clip(
            {std::min(std::max(from_ns, outline.ranks[id.rank].work_from_ns), time_ns), time_ns});
        if (time.length_ns() > 0 && !scope.is_region_only()) {
            path.add_stay(id.rank, time);
        }
        const PathWriter writer{scope, path, id.rank};
        if (jump != nullptr && jump->polls != none) [[unlikely]] {
            // The rest of the loop was spent on the operation, and not on the program's code.
            const Leg& run = thread->polls[jump->polls];
            const Window rest = time.clip({run.start, run.end});
            writer.add(Code::of_call(run.point()), run.call_region, rest);
            time.from_ns = rest.to_ns;
        }
        if (thread != nullptr) [[likely]] {
            writer.add_legs(*thread, time);
        } else {
            writer.add({.activity = Activity::lost}, index::no_region, time);
        }
        if (!jumps) {
            return;
        }
        id = jump->partner;
        time_ns = before_ns = jump->at_ns;
    }
}

PathFinder::PathFinder(const index::Outline& outline, Window window)
    : end_(outline), window_slice_(outline.slice_at(window.to_ns)), last_slice_(window_slice_) {
    const std::size_t end_slice = outline.slice_at(std::max<std::int64_t>(end_.time_ns, 0));
    std::uint64_t events = 0;
    for (const index::ChunkEntry& chunk : outline.chunks) {
        if (chunk.slice > end_slice || (chunk.slice > last_slice_ && events >= events_ahead)) {
            break;
        }
        if (chunk.slice > window_slice_) {
            last_slice_ = chunk.slice;
            events += chunk.events;
        }
    }
    paths_ = {end_.thread};
    is_open_ = last_slice_ < end_slice;
}

void PathFinder::pass(std::uint32_t slice, std::span<const Passage> passages) {
    if (std::exchange(is_open_, false)) {
        for (const Passage& passage : passages) {
            if (passage.is_possible) {
                paths_.push_back(passage.entry);
            }
        }
    }
    for (ThreadId& thread : paths_) {
        const auto found =
            std::partition_point(passages.begin(), passages.end(),
                                 [&](const Passage& one) { return one.entry < thread; });
        thread = found != passages.end() && found->entry == thread ? found->exit : thread;
    }
    if (paths_.size() > 1 && slice <= window_slice_ + 1) {
        vote();
    }
}

void PathFinder::vote() {
    std::map<ThreadId, std::size_t> votes;
    for (const ThreadId thread : std::span(paths_).subspan(1)) {
        votes[thread] += thread.rank != absent ? 1 : 0;
    }
    is_guess_ = votes.size() > 1;
    // Where ranks do not depend on each other, the path stays with the one that it ends on.
    paths_ = {votes.contains(paths_[0]) ? paths_[0] : largest_of(votes).first};
}

}  // namespace mpitap::waits
