#include "core/analysis/diagnose/last_calls.hpp"

#include <algorithm>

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

void add_polls(ThreadEnd& thread, const Event& event) {
    if (thread.polls.empty()) {
        thread.polling_since_ns = event->start;
        thread.poll_count = 0;
    }
    if (thread.polls.size() == thread.polls.capacity()) {
        std::erase_if(thread.polls,
                      [&](const UnfinishedCall& polls) { return polls.head.end < event->start; });
    }
    thread.polls.push_back(unfinished(event));
    thread.poll_count += static_cast<double>(event->repeats());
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

LastCalls::LastCalls(const Job& job)
    : job_(job), threads_(job.ranks.size()), ranks_(job.ranks.size()) {
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
        const RankInfo& known = job.ranks[rank];
        ranks_[rank].whole = known.present && known.selected && known.gaps.empty() &&
                             !known.end_lost && job.level != Level::regions;
    }
}

void LastCalls::feed(const Event& event) {
    const CallInfo& call = info(event->call);
    Rank& rank = ranks_[event.rank];
    if (!call.is_mpi()) {
        if (call.kind == Kind::pause || call.kind == Kind::resume) {
            rank.paused = call.kind == Kind::pause;
            rank.whole = false;
        }
        return;
    }
    ThreadEnd& thread = threads_(event.rank, event.thread);
    if (!thread.last && thread.open.empty() && thread.polls.empty()) {
        rank.threads.push_back(event.thread);
    }
    if (!event->is(flags::nested)) {
        thread.open.clear();  // left by a long jump, or their ends are lost
    }
    if (!event->returned()) {
        thread.open.push_back(unfinished(event));
    } else if (event->is(flags::folded)) {
        add_polls(thread, event);
    } else {
        thread.last = *event.head;
        if (call.kind != Kind::local) {
            thread.polls.clear();
        }
    }
    rank.finalizing |= event->call == Call::Finalize;
    if (call.creates_or_frees() || call.is_one_sided() || call.is_file_access()) {
        follow_objects(event);
    }
}

void LastCalls::follow_objects(const Event& event) {
    for (const Record& part : event.parts()) {
        if (part.part == Part::partner_in && info(event->call).creates_from_parent()) {
            neighbours_[{part.comm, event.rank}].push_back(part.peer);
        }
    }
    const bool has_freed = info(event->call).kind == Kind::object_free && event->returned();
    if (has_freed) {
        neighbours_.erase({event->comm, event.rank});
    }
    if (event->comm != no_comm && is_collective_on_object(event->call)) {
        Object& object = objects_[event->comm];
        ++object.calls[event.rank];
        if (has_freed && ++object.freed_by == job_.comms[event->comm].members.size()) {
            objects_.erase(event->comm);
        }
    }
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
    const auto found = neighbours_.find({comm, rank});
    return found == neighbours_.end() ? nullptr : &found->second;
}

}  // namespace mpitap::diagnose
