#include "core/storage/merged_file_checks.hpp"

#include <algorithm>
#include <cmath>

#include "core/model/limits.hpp"

namespace mpitap::storage {
namespace {

/// The sum or difference of two times up to here cannot overflow.
using limits::latest_ns;

bool is_time(std::int64_t time) { return time >= 0 && time <= latest_ns; }

bool is_comm(std::uint32_t comm, const Job& job) {
    return comm < job.comms.size() || comm == no_comm;
}

bool is_peer(std::int32_t peer, const Job& job) {
    return peer >= unknown_peer && peer < std::ssize(job.ranks);
}

template <typename Value, typename Check>
bool all(const std::vector<Value>& values, Check check) {
    return std::all_of(values.begin(), values.end(), check);
}

bool is_consistent(const RankInfo& rank, const Job& job) {
    const auto is_gap = [](const Gap& gap) {
        return gap.thread < limits::threads && is_time(gap.from_ns) && gap.to_ns >= gap.from_ns;
    };
    const auto is_outcome = [&](const LateOutcome& outcome) {
        return is_comm(outcome.comm, job) && is_peer(outcome.peer, job);
    };
    return !rank.present ||
           (rank.host < job.hosts.size() && rank.termination.ending <= Ending::exited &&
            rank.threads <= limits::threads && is_time(rank.first_ns) && is_time(rank.last_ns) &&
            all(rank.gaps, is_gap) && all(rank.late_outcomes, is_outcome));
}

}  // namespace

bool fits_world(const RankList& ranks, std::size_t world_size) {
    return all(ranks.ranges(), [&](const RankList::Range& range) {
        const std::int64_t last = range.first + std::int64_t{range.stride} * (range.count - 1);
        const std::int64_t low = std::min<std::int64_t>(range.first, last);
        const std::int64_t high = std::max<std::int64_t>(range.first, last);
        const bool only_low_is_unknown =
            low == unknown_peer && (low == high || low + std::abs(std::int64_t{range.stride}) >= 0);
        return (low >= 0 || only_low_is_unknown) && high < static_cast<std::int64_t>(world_size);
    });
}

bool is_consistent(const Job& job) {
    const auto is_site = [&](const Site& site) {
        return site.caller == no_site || site.caller < &site - job.sites.data();
    };
    const auto is_whole_comm = [&](const Comm& comm) {
        return comm.kind <= CommKind::file &&
               (comm.parent == no_comm || comm.parent < &comm - job.comms.data()) &&
               fits_world(comm.members, job.ranks.size()) &&
               fits_world(comm.remote, job.ranks.size());
    };
    return !job.ranks.empty() && job.ranks.size() <= limits::ranks && !job.sites.empty() &&
           !job.comms.empty() && job.level <= Level::all && is_time(job.start_wall_ns) &&
           is_time(job.duration_ns) && is_time(job.observed_ns.value_or(0)) &&
           is_time(job.launch ? job.launch->end_ns.value_or(0) : 0) &&
           all(job.hosts, [](const Host& host) { return std::isfinite(host.drift_ppm); }) &&
           all(job.ranks, [&](const RankInfo& rank) { return is_consistent(rank, job); }) &&
           all(job.sites, is_site) && all(job.comms, is_whole_comm);
}

bool can_follow(const ChunkEntry& previous, const ChunkEntry& next) {
    return next.offset >= previous.offset && next.offset - previous.offset >= previous.bytes &&
           next.first_start >= previous.last_start && next.last_start >= next.first_start &&
           is_time(next.last_start) && next.bytes <= 2 * limits::block_bytes;
}

bool is_consistent(std::span<const ChunkEntry> chunks, std::uint64_t end_offset) {
    ChunkEntry previous;
    for (const ChunkEntry& chunk : chunks) {
        if (!can_follow(previous, chunk)) {
            return false;
        }
        previous = chunk;
    }
    return previous.offset <= end_offset && previous.bytes <= end_offset - previous.offset;
}

bool is_consistent(const Batch& batch, const ChunkEntry& entry, const Job& job) {
    std::int64_t start = entry.first_start;
    for (const Event& event : batch.events) {
        const Record& head = *event.head;
        if (static_cast<std::uint32_t>(event.rank) >= job.ranks.size() ||
            event.thread >= job.ranks[event.rank].threads || head.start < start ||
            head.end < head.start || (head.end > latest_ns && head.returned()) ||
            (head.is_annotation() && static_cast<std::uint32_t>(head.tag) >= job.names.size()) ||
            (head.is(flags::folded) && (head.repeats() < 0 || !is_time(head.inside())))) {
            return false;
        }
        start = head.start;
        for (const Record& record : event.records()) {
            if (record.site >= job.sites.size() || !is_comm(record.comm, job) ||
                !is_peer(record.peer, job)) {
                return false;
            }
        }
    }
    return start == entry.last_start && batch.events.size() == entry.events;
}

}  // namespace mpitap::storage
