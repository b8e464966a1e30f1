// What each rank is doing when the trace ends, and whom it needs in order to go on.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/index/trace.hpp"
#include "core/model/record.hpp"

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

    bool operator==(const Need&) const = default;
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
    std::vector<std::span<const std::uint64_t>> awaited;  // requests, kept by LastCalls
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

States find_states(const index::Trace& trace, const LastCalls& last_calls,
                   const PendingOperations& pending);

}  // namespace mpitap::diagnose
