// The one record type, from the static vector to the analyses.
//
// An event is a head record followed by its parts, and is never split between blocks. A field that
// does not apply, or is not known, keeps its default.
//
//                 in a rank's files                     in a merged trace
//   start, end    the rank's ticks                      nanoseconds from the start of the job
//   comm, site    numbered by the rank                  indexes into Job
//   peer          a rank in `comm` (its remote group)   a world rank
#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <type_traits>
#include <vector>

#include "core/model/catalogue.hpp"

namespace mpitap::inline model {

/// The end of a call that never returned.
inline constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

/// Values of `peer`, `tag` and the byte counts besides the ordinary ones, which are >= 0.
inline constexpr std::int32_t absent = -1;
inline constexpr std::int32_t any = -2;           // MPI_ANY_SOURCE, MPI_ANY_TAG
inline constexpr std::int32_t proc_null = -3;     // MPI_PROC_NULL
inline constexpr std::int32_t own_root = -4;      // MPI_ROOT; the merge makes it the own rank
inline constexpr std::int32_t unknown_peer = -5;  // in another job, or `comm` is unknown

inline constexpr std::uint32_t world_comm = 0;
inline constexpr std::uint32_t no_comm = std::numeric_limits<std::uint32_t>::max();
inline constexpr std::uint32_t no_site = 0;
inline constexpr std::uint64_t no_request = 0;

enum class Part : std::uint8_t {
    head,
    /// Of a Sendrecv: comm, peer, tag and, if blocking, received_bytes. The head is the send.
    receive_half,
    /// A request that an open wait or test, or a run of failed polls, is waiting for: request.
    awaited,
    /// A request that a wait or test completed: request. For a receive also comm and the actual
    /// peer, tag and received_bytes, unless it was cancelled; for a file read, received_bytes.
    completed,
    /// A posting made by MPI_Start: a new request, with the other fields (call and site too) of
    /// the call that made the persistent request.
    started,
    /// The request that Cancel, Request_free, Pready or a successful query is about: request.
    subject,
    /// The communicator, window or file that the call made, or the file that it deleted: comm.
    created,
    /// After `created`, the neighbours in its topology; the group of Win_post (in) and Win_start
    /// (out): comm, peer.
    partner_in,
    partner_out,
    /// On a resume, what the pause hid on one channel: comm, peer, tag and skipped(). An `any`
    /// peer or tag, or `no_comm`, means that the counts of all channels that fit are unknown.
    /// A `skipped_receives` with a request is one posting that is still open, as it was posted.
    skipped_sends,
    skipped_receives,
    /// Likewise the calls that are ordered on a communicator: comm, skipped().
    skipped_collectives,
    end,
};

namespace flags {
/// A run of failed polls. It spans them all, and may overlap other such runs of its thread.
inline constexpr std::uint8_t folded = 1;
/// Made from a callback, inside another event of its thread, whose time includes it.
inline constexpr std::uint8_t nested = 2;
/// On a `completed` part.
inline constexpr std::uint8_t cancelled = 4;
}  // namespace flags

struct alignas(64) Record {
    std::int64_t start = 0;  // parts have no times
    std::int64_t end = 0;
    std::int64_t sent_bytes = absent;
    /// What arrived, so absent on the posting of a receive. On a probe, the size that it saw.
    std::int64_t received_bytes = absent;
    /// Unique within the rank, on the call that starts an operation.
    std::uint64_t request = no_request;
    /// The partner or the root. A blocking receive or probe has the actual source and tag once it
    /// has returned; a posting has what was posted.
    std::int32_t peer = absent;
    /// Also: MPI_Abort's code, MPI_Pcontrol's level, the name of a region, counter or parameter,
    /// and for a persistent collective how many were made on `comm` before it.
    std::int32_t tag = absent;
    std::uint32_t comm = no_comm;  // or the window, or the file
    std::uint32_t site = no_site;
    Call call = Call::flush;  // on a head or a `started` part
    Op op = Op::none;
    Failure failure = Failure::none;
    Part part = Part::head;
    std::uint8_t flags = 0;
    std::uint16_t spare = 0;

    [[nodiscard]] bool is(std::uint8_t flag) const { return (flags & flag) != 0; }
    [[nodiscard]] bool returned() const { return end != never; }
    [[nodiscard]] bool is_known() const { return call < Call::end && part < Part::end; }
    /// A region's begin or end, a counter or a parameter: an instant whose `tag` is a name.
    [[nodiscard]] bool is_annotation() const {
        return part == Part::head && call >= Call::region_begin && call <= Call::parameter;
    }

    /// On a resume, what the pause hid.
    [[nodiscard]] bool counts_skipped() const {
        return part == Part::skipped_sends || part == Part::skipped_receives ||
               part == Part::skipped_collectives;
    }

    // Records that carry no bytes use those fields for other things.
    [[nodiscard]] std::int64_t repeats() const { return sent_bytes; }     // folded
    [[nodiscard]] std::int64_t inside() const { return received_bytes; }  // folded; a duration
    [[nodiscard]] std::int64_t skipped() const { return sent_bytes; }
    [[nodiscard]] double amount() const { return __builtin_bit_cast(double, sent_bytes); }

    bool operator==(const Record&) const = default;
};

static_assert(sizeof(Record) == 64 && std::is_trivially_copyable_v<Record>);

/// A view of one event's records.
struct Event {
    const Record* head = nullptr;
    std::uint32_t part_count = 0;
    std::int32_t rank = 0;
    std::uint32_t thread = 0;

    const Record* operator->() const { return head; }
    [[nodiscard]] std::span<const Record> parts() const { return {head + 1, part_count}; }
    [[nodiscard]] std::span<const Record> records() const { return {head, part_count + 1UL}; }
};

/// Decoded events: `events` points into `records`, so a batch moves but does not copy.
struct Batch {
    std::vector<Record> records;
    std::vector<Event> events;

    Batch() = default;
    Batch(Batch&&) = default;
    Batch& operator=(Batch&&) = default;
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;
    ~Batch() = default;
};

}  // namespace mpitap::inline model
