// What each rank is doing when the trace ends, and whom it needs in order to go on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/model/job.hpp"
#include "core/model/record.hpp"
#include "core/timeline/region_stacks.hpp"

namespace mpitap::diagnose {

/// The most telling first.
enum class StateKind : std::uint8_t {
    aborted,
    failed,
    exited,
    blocked,
    polling,
    in_call,  // one that waits for nobody
    outside_mpi,
    paused,
    unknown,
    unselected,
    missing,
    finished,
};

/// Why a thread might go on without the rank that it seems to need.
enum class Doubt : std::uint8_t {
    none,
    may_return,  // MPI may buffer the message, or let it leave the collective early
    hidden,      // calls that the trace lacks, or a wildcard's choice, may have served it
};

/// A set of ranks that many threads share, so that N of them in a barrier do not cost N squared.
using Group = std::vector<std::int32_t>;

/// One rank, or all or any one of a group. A negative rank is a process that cannot be named.
struct Need {
    enum class Of : std::uint8_t { one, all, any_one };

    Of of = Of::one;
    std::int32_t whom = unknown_peer;  // a rank, or an index into States::groups
    Doubt doubt = Doubt::none;
};

struct ThreadState {
    std::int32_t rank = 0;
    std::uint32_t thread = 0;
    StateKind kind = StateKind::unknown;
    std::optional<Call> call;  // that it is in, or was in last
    std::uint32_t site = no_site;
    std::optional<std::int64_t> since_ns;
    std::string region;
    std::string note;
    std::vector<Need> needs;
    bool needs_only_one = false;
    std::vector<std::uint64_t> awaited;  // requests
};

struct RankState {
    std::vector<ThreadState> threads;  // at least one; the most telling first
    std::int64_t until_ns = 0;         // its state lasted until then ...
    bool until_is_exact = false;       // ... or longer

    [[nodiscard]] const ThreadState& main() const { return threads.front(); }
};

struct States {
    std::vector<RankState> ranks;
    std::vector<Group> groups;
};

class LastCalls;
class PendingOperations;

States find_states(const Job& job, const LastCalls& last_calls, const PendingOperations& pending,
                   const timeline::RegionStacks& regions);

}  // namespace mpitap::diagnose
