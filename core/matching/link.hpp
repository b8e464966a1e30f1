// What the merge stores with each operation: whom it depended on. The rules are in docs/waits.md.
#pragma once

#include <cstdint>

#include "core/model/record.hpp"

namespace mpitap::matching {

enum class Side : std::uint8_t {
    send,
    receive,     // a matched probe too: it takes the message
    probe,       // sees a message and leaves it
    collective,  // one member's part; the creation of communicators too
    local,       // a request with no partner to find: MPI_PROC_NULL, a file, Rput, Imrecv
};

enum class Closing : std::uint8_t {
    open,  // the trace does not show its end
    completed,
    cancelled,  // it moved no message
    freed,      // by MPI_Request_free
    unseen,     // while its rank was paused, or among lost events
};

/// Positions are in trace files.
enum class Match : std::uint8_t {
    needless,  // local or cancelled
    matched,
    unmatched,   // the partner's events are all there, and none fits
    unrecorded,  // the partner is paused, unselected, absent or in another job
    ambiguous,   // threads, lost events or a wildcard with no known outcome hide the order
    mismatched,  // the members of a collective disagree on the call or the root
    end,
};

/// The partner is the operation that this one cannot end before: the other end of a message, or
/// of a collective the root or the last to enter of those that it needs. The other members of a
/// collective are those with the same communicator and ordinal.
struct Link {
    enum Flag : std::uint8_t {
        has_partner = 1,
        /// A send that was complete before its receive was posted.
        buffered = 2,
        /// A receive whose sender spent most of the message's time between its Isend and its wait.
        unattended = 4,
        /// It bears on why the job did not finish, or left messages behind.
        loose_end = 8,
        /// One of very many requests that the trace never mentions again.
        leaked = 16,
        /// A loose end in a collective that some member never leaves.
        open_collective = 32,
    };

    std::int64_t lag_ns = 0;       // from the start of its own posting to the partner's
    std::uint64_t ordinal = 0;     // how many came before it on its channel or communicator
    std::int32_t rank_offset = 0;  // the partner's rank, less its own
    std::uint32_t thread = 0;      // these two are the partner's
    std::uint32_t site = no_site;
    Match match = Match::needless;
    std::uint8_t flags = 0;

    [[nodiscard]] bool is(Flag flag) const { return (flags & flag) != 0; }
    bool operator==(const Link&) const = default;
};

}  // namespace mpitap::matching
