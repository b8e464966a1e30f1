#include "core/analysis/diagnose/last_calls.hpp"

#include <algorithm>
#include <iterator>

namespace mpitap::diagnose {
namespace {

UnfinishedCall unfinished(const Event& event) {
    UnfinishedCall call{*event.head, {}};
    for (const Record& part : event.parts()) {
        if (part.part == Part::awaited) {
            call.awaited.push_back(part.request);
        }
    }
    return call;
}

/// Keeps the runs that were still going on when the latest began.
void drop_stale(std::vector<UnfinishedCall>& polls, std::int64_t latest_start_ns) {
    std::erase_if(polls, [&](const UnfinishedCall& run) { return run.head.end < latest_start_ns; });
}

void move_to_end(std::vector<UnfinishedCall>& all, std::vector<UnfinishedCall>& more) {
    std::move(more.begin(), more.end(), std::back_inserter(all));
}

}  // namespace

bool is_collective_on_object(Call call) {
    switch (call) {
        case Call::Win_fence:
        case Call::Win_free:
        case Call::File_close:
        case Call::File_preallocate:
        case Call::File_seek_shared:
        case Call::File_set_atomicity:
        case Call::File_set_size:
        case Call::File_set_view:
        case Call::File_sync:
            return true;
        default:
            const std::string_view name = info(call).name;
            return info(call).is_file_access() && !info(call).is_nonblocking() &&
                   !name.ends_with("_end") &&
                   (name.find("_all") != name.npos || name.find("_ordered") != name.npos);
    }
}

void ThreadEnd::feed(const Event& event) {
    if (!event->is(flags::nested)) {
        open.clear();  // left by a long jump, or their ends are lost
        ends_open = true;
    }
    if (!event->returned()) {
        open.push_back(unfinished(event));
    } else if (event->is(flags::folded)) {
        if (polls.empty()) {
            polling_since_ns = event->start;
        } else if (polls.size() == polls.capacity()) {
            drop_stale(polls, event->start);
        }
        polls.push_back(unfinished(event));
        poll_count += static_cast<double>(event->repeats());
    } else {
        last = *event.head;
        if (info(event->call).kind != Kind::local) {
            polls.clear();
            poll_count = 0;
            ends_polls = true;
        }
    }
}

void ThreadEnd::append(ThreadEnd later) {
    last = later.last ? later.last : last;
    if (later.ends_open) {
        open.clear();
    }
    move_to_end(open, later.open);
    if (later.ends_polls || polls.empty()) {
        polls.clear();
        polling_since_ns = later.polling_since_ns;
        poll_count = 0;
    }
    move_to_end(polls, later.polls);
    poll_count += later.poll_count;
    if (!polls.empty()) {
        drop_stale(polls, polls.back().head.start);
    }
}

void RankCalls::feed(const Event& event) {
    const bool is_first = !threads.empty() && threads.begin()->first == event.thread;
    (is_first ? threads.begin()->second : threads[event.thread]).feed(event);
    finalizes |= event->call == Call::Finalize;
    const CallInfo& call = info(event->call);
    if (!call.creates_or_frees() && !call.is_one_sided() && !call.is_file_access()) [[likely]] {
        return;
    }
    for (const Record& part : event.parts()) {
        if (part.part == Part::partner_in && call.creates_from_parent()) {
            neighbours[part.comm].push_back(part.peer);
        }
    }
    if (event->comm != no_comm && is_collective_on_object(event->call)) {
        ++calls_on[event->comm];
    }
    if (event->comm != no_comm && call.kind == Kind::object_free && event->returned()) {
        freed.push_back(event->comm);
    }
}

void LastCalls::append(RankCalls later) {
    RankCalls& rank = ranks_[later.rank];
    rank.is_lost = later.is_lost || (rank.is_lost && later.threads.empty());
    for (auto& [number, thread] : later.threads) {
        rank.threads[number].append(std::move(thread));
    }
    rank.finalizes |= later.finalizes;
    rank.is_paused = later.is_paused;
    rank.has_paused |= later.has_paused;
    rank.regions = std::move(later.regions);
    rank.neighbours.merge(later.neighbours);
    for (const auto& [object, calls] : later.calls_on) {
        objects_[object].calls[later.rank] += calls;
    }
    for (const std::uint32_t comm : later.freed) {
        rank.neighbours.erase(comm);
        const auto object = objects_.find(comm);
        if (object != objects_.end() &&
            ++object->second.freed_by == job_.comms[comm].members.size()) {
            objects_.erase(object);
        }
    }
}

index::RegionId LastCalls::region_of(std::int32_t rank, std::uint32_t thread) const {
    const auto found = ranks_[rank].regions.find(thread);
    return found == ranks_[rank].regions.end() ? index::no_region : found->second;
}

bool LastCalls::is_whole(std::int32_t rank) const {
    const RankInfo& known = job_.ranks[rank];
    return known.present && known.selected && known.gaps.empty() && !known.end_lost &&
           job_.level != Level::regions && !ranks_[rank].has_paused;
}

std::uint64_t LastCalls::calls_on(std::uint32_t object, std::int32_t rank) const {
    const auto found = objects_.find(object);
    if (found == objects_.end()) {
        return 0;
    }
    const auto calls = found->second.calls.find(rank);
    return calls == found->second.calls.end() ? 0 : calls->second;
}

const std::vector<std::int32_t>* LastCalls::neighbours(std::uint32_t comm,
                                                       std::int32_t rank) const {
    const auto found = ranks_[rank].neighbours.find(comm);
    return found == ranks_[rank].neighbours.end() ? nullptr : &found->second;
}

}  // namespace mpitap::diagnose
