// What the matcher makes of events: operations, from their posting to their end.
#pragma once

#include <cstdint>
#include <span>

#include "core/model/record.hpp"

namespace mpitap::matching {

/// Where and when a call was made.
struct CallSpan {
    std::int64_t start = 0;
    std::int64_t end = 0;  // or `never`
    std::uint32_t site = no_site;
    std::uint32_t thread = 0;
    Call call = Call::flush;
    bool selected = true;  // by the matcher's Selection
};

enum class Side : std::uint8_t {
    send,
    receive,     // a matched probe too: it takes the message
    probe,       // sees a message and leaves it
    collective,  // one member's part; the creation of communicators too
    local,       // a request with no partner to find: MPI_PROC_NULL, a file, Rput, Imrecv
};

enum class Closing : std::uint8_t {
    open,       // the trace does not show its end
    completed,  // by `completion`
    cancelled,  // likewise, and it moved no message
    freed,      // by MPI_Request_free, which is `completion`
    unseen,     // while its rank was paused, or after the matcher had to let go of it
};

enum class Match : std::uint8_t {
    pending,  // only before the operation is reported
    matched,
    needless,    // local or cancelled
    unmatched,   // the partner's events are all there, and none fits
    unrecorded,  // the partner is paused, unselected, absent or in another job
    ambiguous,   // threads, lost events or a wildcard with no known outcome hide the order
    mismatched,  // the members of a collective disagree on the call or the root
    overflow,    // too many operations were in flight to keep this one
};

/// The failed polls for one request, or those that led up to a successful probe.
struct Polls {
    CallSpan last;                 // the latest run of them
    std::int64_t last_inside = 0;  // its time inside MPI
    std::int64_t last_repeats = 0;
    std::int64_t earlier_start = 0;  // of the runs before it
    std::int64_t earlier_inside = 0;
};

/// One send, receive, probe, part in a collective or other request. A Sendrecv is two.
struct Operation {
    /// The call that began it: for a persistent request, MPI_Start.
    CallSpan posting;
    /// The call that ended it; `posting` again if that was blocking. While `closing` is open: the
    /// call that is blocked on it and never returns, if is_blocked().
    CallSpan completion;
    /// For a send what was sent, for a receive what arrived; otherwise `absent` if unknown. For a
    /// collective, the larger of the two.
    std::int64_t bytes = absent;
    std::uint64_t request = no_request;
    /// The operation that this one cannot end before: the partner of a message; for a collective
    /// the root, or the last to enter of those it needs. Valid in on_completion(); may be null.
    const Operation* awaited = nullptr;
    const Polls* polls = nullptr;  // null if there were none
    std::int32_t rank = 0;
    std::int32_t peer = absent;  // or the root; a wildcard becomes the actual source once known
    std::int32_t tag = absent;   // likewise
    std::uint32_t comm = no_comm;
    /// A small number, unique among the operations alive, for listeners' own tables.
    std::uint32_t slot = 0;
    /// As in `posting`, except for a persistent request: those of the call that made it.
    std::uint32_t site = no_site;
    Call call = Call::flush;
    Side side = Side::local;
    Closing closing = Closing::open;
    Match match = Match::pending;
    bool sends_data = false;     // of a collective: its sent_bytes > 0
    bool receives_data = false;  // likewise

    [[nodiscard]] bool is_blocked() const { return completion.end == never; }
    [[nodiscard]] bool is_completed() const { return closing == Closing::completed; }
};

using Operations = std::span<const Operation* const>;

/// One collective call of a communicator.
struct Collective {
    std::uint32_t comm = no_comm;
    std::uint64_t ordinal = 0;  // how many came before it; for a persistent one, how many starts
    /// `unmatched` if some member never entered it. `mismatched` goes before all others.
    Match match = Match::matched;
    Operations members;  // those seen, in the order they were fed
};

/// An event, with what it did to operations. A blocking call both posts and completes.
struct Step {
    const Event& event;
    bool selected;
    Operations posted;
    Operations completed;  // or cancelled, or freed; or it is blocked on them and never returns
    Operations polled;     // in vain
};

}  // namespace mpitap::matching
