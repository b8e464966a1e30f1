// What is open on a rank at the start of a slice. With it, a chunk is read without those before it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/index/region_tree.hpp"
#include "core/matching/link.hpp"
#include "core/model/selection.hpp"

namespace mpitap::index {

/// Where and when a call was made.
struct CallSpan {
    std::int64_t start = 0;
    std::int64_t end = 0;  // the timeline gives one also to a call that never returned
    std::uint32_t site = no_site;
    std::uint32_t thread = 0;
    RegionId region = no_region;  // the innermost; a region's own begin and end are inside it
    Call call = Call::flush;
    bool returned = true;
    bool polls = false;   // a run of failed polls
    bool nested = false;  // made from a callback

    bool operator==(const CallSpan&) const = default;
};

/// The operation that another cannot end before.
struct Partner {
    std::int64_t ready_ns = 0;  // when its posting began
    std::int32_t rank = absent;
    std::uint32_t thread = 0;
    std::uint32_t site = no_site;

    [[nodiscard]] bool is_known() const { return rank != absent; }
    bool operator==(const Partner&) const = default;
};

/// One send, receive, probe, part in a collective or other request. A Sendrecv is two.
struct Operation {
    /// The call that began it: for a persistent request, MPI_Start.
    CallSpan posting;
    /// The call that ended it, or is blocked on it for good; `posting` again if that was blocking.
    CallSpan completion;
    Partner partner;
    std::uint64_t ordinal = 0;  // on its channel or communicator
    std::uint64_t request = no_request;
    std::int64_t sent_bytes = absent;
    std::int64_t received_bytes = absent;

    // Only of a request.
    /// Its thread's time outside MPI from the posting to the completing call. Until then, that
    /// thread's time outside MPI before the posting.
    std::int64_t window_ns = 0;
    std::int64_t posting_ns = 0;       // its share of the posting call
    std::int64_t polling_ns = 0;       // and of failed polls
    std::int64_t late_polling_ns = 0;  // of those before its partner was ready
    /// If the latest run of polls did nothing else: its time outside MPI, and when the next call
    /// must come to be part of the same loop.
    std::int64_t spin_ns = 0;
    std::int64_t spin_until_ns = 0;
    std::uint32_t pause_edges = 0;  // its rank's, at the posting
    bool interrupted = false;       // by a pause or lost events

    std::int32_t rank = 0;
    std::int32_t peer = absent;  // or the root; a wildcard becomes the actual source at its end
    std::int32_t tag = absent;   // likewise
    std::uint32_t comm = no_comm;
    /// As in `posting`, except for a persistent request: those of the call that made it.
    std::uint32_t site = no_site;
    Call call = Call::flush;
    Op op = Op::none;
    matching::Side side = matching::Side::local;
    matching::Closing closing = matching::Closing::open;
    matching::Match match = matching::Match::needless;
    std::uint8_t link_flags = 0;

    /// What a send sent or a receive got; else the larger of the two. `absent` if unknown.
    [[nodiscard]] std::int64_t bytes() const {
        return side == matching::Side::send ? sent_bytes
               : side == matching::Side::receive || side == matching::Side::probe
                   ? received_bytes
                   : std::max(sent_bytes, received_bytes);
    }
    [[nodiscard]] bool is(matching::Link::Flag flag) const { return (link_flags & flag) != 0; }
    [[nodiscard]] bool is_blocked() const { return !completion.returned; }
    [[nodiscard]] bool is_completed() const { return closing == matching::Closing::completed; }
    [[nodiscard]] bool moves_message() const {
        return side == matching::Side::send || side == matching::Side::receive;
    }

    bool operator==(const Operation&) const = default;
};

/// The partner that a call waited longest for, and in which operation.
struct Awaited {
    Partner partner;
    Call call = Call::flush;
    matching::Side side = matching::Side::local;

    bool operator==(const Awaited&) const = default;
};

/// A call with its time inside MPI, which for a run of polls is less than its length.
struct TimedCall : CallSpan {
    std::int64_t inside_ns = 0;
    std::int64_t repeats = 1;

    /// The part of `amount` that falls within the window. Polls are taken to be spread evenly over
    /// their run, and the parts in adjoining windows add up exactly.
    [[nodiscard, gnu::always_inline]] std::int64_t part_within(std::int64_t amount,
                                                               Window window) const {
        return start >= window.from_ns && end <= window.to_ns ? amount : cut_part(amount, window);
    }
    [[nodiscard]] std::int64_t cut_part(std::int64_t amount, Window window) const {
        const auto before = [&](std::int64_t time_ns) {
            const std::int64_t passed = std::clamp(time_ns, start, end) - start;
            return static_cast<std::int64_t>(__int128_t{amount} * passed / (end - start));
        };
        return end == start
                   ? 0
                   : std::max<std::int64_t>(before(window.to_ns) - before(window.from_ns), 0);
    }

    [[nodiscard, gnu::always_inline]] std::int64_t inside_within(Window window) const {
        return part_within(inside_ns, window);
    }

    bool operator==(const TimedCall&) const = default;
};

/// A call that began in an earlier slice.
struct CarriedCall {
    TimedCall call;
    Awaited awaited;

    bool operator==(const CarriedCall&) const = default;
};

struct NamedValue {
    std::int32_t name = absent;
    bool is_parameter = false;  // else a counter
    double value = 0;

    bool operator==(const NamedValue&) const = default;
};

/// Sums over a thread's life so far.
struct Clocks {
    std::int64_t mpi_ns = 0;
    std::int64_t flush_ns = 0;
    std::int64_t paused_ns = 0;

    bool operator==(const Clocks&) const = default;
};

struct OpenRegion {
    RegionId region = no_region;
    std::int64_t begin_ns = 0;
    Clocks at_begin;
    std::int64_t children_ns = 0;
    std::vector<NamedValue> values;  // sorted

    bool operator==(const OpenRegion&) const = default;
};

/// A call as the end of a stretch of computation.
struct CodePoint {
    std::uint32_t site = no_site;
    Call call = Call::flush;

    bool operator==(const CodePoint&) const = default;
};

/// A thread's first call after a slice, which ends the computation that the slice's end cuts.
struct NextCall {
    std::uint32_t thread = 0;
    std::int64_t start_ns = never;
    CodePoint point;

    bool operator==(const NextCall&) const = default;
};

struct ThreadState {
    std::uint32_t number = 0;
    bool has_called = false;

    // Of its latest call, apart from nested ones, counters and parameters.
    CallSpan last;
    /// Its time inside MPI, as if the polls of a run came first and after any earlier call.
    std::int64_t busy_from_ns = 0;
    std::int64_t busy_until_ns = 0;
    CodePoint from;                 // the latest that was no flush
    std::uint32_t pause_edges = 0;  // its rank's, after that call

    std::int64_t mpi_ns = 0;
    std::int64_t flush_ns = 0;
    std::int64_t completed_ns = -1;  // the start of its latest call that completed something
    std::vector<OpenRegion> regions;

    [[nodiscard]] RegionId region() const {
        return regions.empty() ? no_region : regions.back().region;
    }

    /// Its time outside MPI, from the start of the job.
    [[nodiscard]] std::int64_t outside_at(std::int64_t time_ns) const {
        return std::max(time_ns, busy_until_ns) - mpi_ns - flush_ns;
    }

    bool operator==(const ThreadState&) const = default;
};

struct RankState {
    /// From the return of init to the call of finalize; with sessions, while any is open.
    std::int64_t running_since_ns = never;
    std::int32_t inits = 0;
    bool has_started = false;

    std::int64_t paused_since_ns = never;
    std::int64_t paused_ns = 0;     // in the pauses that have ended
    std::uint32_t pause_edges = 0;  // pauses and resumes

    /// By number. A thread that has ended, with nothing open, is left out.
    std::vector<ThreadState> threads;
    std::vector<CarriedCall> calls;   // by start
    std::vector<Operation> requests;  // by request

    [[nodiscard]] bool is_paused() const { return paused_since_ns != never; }
    [[nodiscard]] std::int64_t paused_by(std::int64_t time_ns) const {
        return paused_ns + (time_ns > paused_since_ns ? time_ns - paused_since_ns : 0);
    }

    bool operator==(const RankState&) const = default;
};

}  // namespace mpitap::index
