#pragma once

#include <memory>
#include <vector>

#include "core/model/record.hpp"
#include "interpose/buffer/static_vector.hpp"

namespace mpitap::buffer {

/// Appends one thread's events to its segment, keeping the order of stores that vector_file.hpp
/// promises. Only the inline functions may be called without the recorder's lock.
class Stream {
public:
    /// Without a vector it discards its events, so that a pause runs the same code as recording.
    Stream(StaticVector* vector, RankWriter* writer) : vector_(vector), writer_(writer) {}

    [[nodiscard]] bool has_room(std::size_t records) const {
        return records <= static_cast<std::size_t>(limit_ - cursor_);
    }
    /// Where the next event is to be filled in.
    [[nodiscard]] Record* cursor() const { return cursor_; }

    /// Makes the event at cursor() part of the trace.
    void publish(Record* end) {
        __atomic_store_n(&events_, events_ + 1, __ATOMIC_RELAXED);
        resize_last(end);
    }

    void resize_last(Record* end) {
        cursor_ = end;
        __atomic_store_n(&header_->used, static_cast<std::uint32_t>(end - header_->records()),
                         __ATOMIC_RELEASE);
    }

    /// Changes with each new event and each new segment.
    [[nodiscard]] std::uint64_t position() const { return events_ + restarts_; }

    /// Begins the events of another thread.
    void adopt(StreamId id);
    /// Serializes the segment and starts an empty one for at least that many records.
    void make_room(std::size_t records);
    /// Serializes the segment early; where that fails, it simply goes on filling.
    void flush();
    /// Gives the open event at `head` room for that many records. Returns its new place.
    Record* widen(Record* head, std::size_t records);
    /// Serializes the finished events, from any thread. Returns whether that was all of them.
    bool write_finished();

    /// The last event, if it has not ended.
    [[nodiscard]] Record* open_event() const;

    /// What a forked child inherits: the parent goes on writing to the segment itself.
    struct Snapshot {
        std::uint64_t first_event = 0;
        std::vector<Record> records;
    };
    [[nodiscard]] Snapshot snapshot() const;
    void continue_from(const Snapshot& snapshot);

    [[nodiscard]] std::uint32_t capacity() const { return segment_ ? segment_->capacity : 0; }

private:
    /// A full segment that could not be written. It holds the newest events until the next does.
    struct Held {
        std::unique_ptr<Segment> segment;
        std::uint32_t used = 0;
        std::uint64_t end_event = 0;
    };

    bool write(Segment& segment, std::uint32_t used, std::uint64_t end_event, bool last);
    bool write_held(bool last);
    /// Writes the segment's first `used` records or holds on to it, leaving `segment_` empty then.
    void retire(std::uint32_t used, std::uint64_t end_event);
    void start(std::unique_ptr<Segment> segment, std::uint64_t first_event);
    void record_flush(std::int64_t start);
    [[nodiscard]] std::uint32_t used() const;

    Record* cursor_ = nullptr;
    Record* limit_ = nullptr;
    storage::SegmentHeader* header_ = nullptr;
    std::uint64_t events_ = 0;
    std::uint64_t restarts_ = 0;

    StaticVector* vector_;
    RankWriter* writer_;
    StreamId id_;
    std::unique_ptr<Segment> segment_;
    Held held_;
};

}  // namespace mpitap::buffer
