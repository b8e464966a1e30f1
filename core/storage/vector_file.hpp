// The static vector's file, which a rank keeps mapped and a reader recovers its newest events from.
//
//   one page   the preamble, then VectorHeader
//   segments   each a SegmentHeader and `capacity` records, padded to whole pages
//
// One stream owns a segment at a time. It fills records and then raises `used`, so the first
// `used` records are always whole events; the last may be open. To reuse the segment it appends
// a block to the rank file, zeroes `used`, and only then changes the other fields. So at any
// instant each event is in the rank file, here, or both, and `first_event` tells which.
//
// To read a running rank, copy this file first and its rank file afterwards.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/model/definitions.hpp"
#include "core/support/file.hpp"

namespace mpitap::storage {

inline constexpr std::string_view vector_file_magic = "MPITAPvc";
inline constexpr std::string_view vector_file_extension = ".vector";

/// The largest page of any supported machine.
inline constexpr std::size_t vector_page_bytes = 1U << 16;

struct VectorHeader {
    std::uint64_t process = 0;
    std::int32_t rank = absent;
    std::int32_t world_size = absent;
    Anchor start;
    Anchor latest;
    // A tracer that has failed may have no memory for a frame, so it says the rest here.
    std::uint32_t tracing_stopped = 0;
    Termination termination{};
};

struct alignas(64) SegmentHeader {
    static constexpr std::uint32_t expected_mark = 0x746e6d67;

    std::uint32_t mark = expected_mark;
    std::uint32_t capacity = 0;
    StreamId stream;
    std::uint64_t first_event = 0;
    std::uint32_t used = 0;

    [[nodiscard]] Record* records() { return reinterpret_cast<Record*>(this + 1); }
};

static_assert(sizeof(SegmentHeader) == sizeof(Record));

constexpr std::uint64_t segment_bytes(std::uint32_t capacity) {
    const std::uint64_t bytes = sizeof(SegmentHeader) + std::uint64_t{capacity} * sizeof(Record);
    return (bytes + vector_page_bytes - 1) / vector_page_bytes * vector_page_bytes;
}

/// Set in the `repeats` of a fold while one more poll is inside MPI; `request` is then its start.
/// One store ends the poll, so a kill neither loses nor repeats it. Never in a rank file.
inline constexpr std::int64_t poll_in_flight = std::int64_t{1} << 62;

struct RecoveredSegment {
    StreamId stream;
    std::uint64_t first_event = 0;
    /// Whole events with known calls and parts, as a block would hold them: a poll that was in
    /// flight is an open event at the end. Nothing else is checked.
    std::vector<Record> records;
};

struct RecoveredVector {
    VectorHeader header;
    std::vector<RecoveredSegment> segments;  // those with events; a stream may have two
    bool damaged = false;                    // something was left out
};

/// Both throw a damaged error if the header is, or a too-new or system error.
VectorHeader read_vector_header(const File& file);
RecoveredVector recover_vector(const File& file);

}  // namespace mpitap::storage
