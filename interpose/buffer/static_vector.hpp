#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "core/storage/vector_file.hpp"
#include "interpose/buffer/job_file.hpp"
#include "interpose/buffer/mapping.hpp"
#include "interpose/buffer/rank_writer.hpp"

namespace mpitap::buffer {

/// One stream's share of the static vector. What it knows is also kept outside the mapping, whose
/// contents a truncation can erase.
struct Segment {
    std::unique_ptr<Mapping> mapping;
    std::uint32_t capacity = 0;
    std::uint32_t generation = 0;  // of the vector's file; 0 for anonymous memory

    StreamId stream;
    std::uint64_t first_event = 0;
    // What is already in the rank file.
    std::uint32_t written_records = 0;
    std::uint64_t written_events = 0;

    static std::unique_ptr<Segment> anonymous(std::uint32_t capacity);

    [[nodiscard]] storage::SegmentHeader& header() const {
        return *static_cast<storage::SegmentHeader*>(mapping->address());
    }

    /// Empties it for the events of `owner` from `first` on.
    void reset(StreamId owner, std::uint64_t first);
};

/// The rank's records, in a shared mapping of a file in the job folder. Where that file cannot be
/// had, segments are anonymous memory: only a kill then loses them.
class StaticVector {
public:
    /// With its header, 256 KiB: it stays in the cache, and serializes in well under a millisecond.
    static constexpr std::uint32_t usual_capacity = 4095;

    explicit StaticVector(RankWriter& writer);

    std::unique_ptr<Segment> allocate(std::uint32_t records);
    void release(std::unique_ptr<Segment> segment);

    /// Starts a new file if ours was deleted or cut. Returns is_current(segment).
    bool check(const Segment& segment);
    /// False in a lost file, where any of its records may have become zeroes.
    [[nodiscard]] bool is_current(const Segment& segment) const {
        return segment.generation == generation_ || segment.generation == 0;
    }

    /// For a reader that has lost the rank file.
    void update_header();
    /// Says that tracing has stopped, and how the process has ended since. It allocates nothing.
    void note_stop(Termination termination);
    void remove_file();

    /// In a forked child, whose file is the parent's: segments are anonymous until start_file().
    void close_file();
    void start_file();

private:
    void give_up(const std::string& cause);

    RankWriter& writer_;
    std::unique_ptr<JobFile> file_;
    std::unique_ptr<Mapping> header_page_;
    std::uint32_t generation_ = 0;
    bool removed_ = false;
    std::optional<Termination> stopped_;
    std::vector<std::unique_ptr<Segment>> free_;
};

}  // namespace mpitap::buffer
