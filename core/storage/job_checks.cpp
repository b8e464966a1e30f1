#include "core/storage/job_checks.hpp"

#include <algorithm>
#include <cmath>

#include "core/model/limits.hpp"

namespace mpitap::storage {
namespace {

/// The sum or difference of two times up to here cannot overflow.
using limits::latest_ns;

bool is_time(std::int64_t time) { return time >= 0 && time <= latest_ns; }

template <typename Value, typename Check>
bool all(const std::vector<Value>& values, Check check) {
    return std::all_of(values.begin(), values.end(), check);
}

bool is_consistent(const RankInfo& rank, const Job& job) {
    const auto is_gap = [](const Gap& gap) {
        return gap.thread < limits::threads && is_time(gap.from_ns) && gap.to_ns >= gap.from_ns;
    };
    return !rank.present ||
           (rank.host < job.hosts.size() && rank.termination.ending <= Ending::exited &&
            rank.threads <= limits::threads && is_time(rank.first_ns) && is_time(rank.last_ns) &&
            all(rank.gaps, is_gap));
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

}  // namespace mpitap::storage
