#include "interpose/buffer/stream.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/model/limits.hpp"
#include "core/support/error.hpp"
#include "interpose/buffer/clock.hpp"

namespace mpitap::buffer {
namespace {

constexpr std::uint32_t discarding_capacity = 1023;

bool is_head(const Record& record) { return record.part == Part::head; }

/// The whole events after the last record that a truncated file has zeroed.
std::span<const Record> after_damage(std::span<const Record> records) {
    const auto damage = std::find_if(records.rbegin(), records.rend(), [](const Record& record) {
        return is_head(record) && record.start == 0;
    });
    return {std::find_if(damage.base(), records.end(), is_head), records.end()};
}

}  // namespace

std::uint32_t Stream::used() const {
    return segment_ ? static_cast<std::uint32_t>(cursor_ - header_->records()) : 0;
}

bool Stream::write(Segment& segment, std::uint32_t used, std::uint64_t end_event, bool last) {
    if (vector_ == nullptr || used <= segment.written_records) {
        return true;
    }
    std::span<const Record> records(segment.header().records() + segment.written_records,
                                    used - segment.written_records);
    BlockInfo info{.stream = segment.stream,
                   .first_event = segment.first_event + segment.written_events,
                   .anchor = {}};
    if (!vector_->check(segment)) {
        records = after_damage(records);
        info.first_event = end_event - std::count_if(records.begin(), records.end(), is_head);
    }
    if (!records.empty() && !writer_->write(info, records, last)) {
        return false;
    }
    segment.written_records = used;
    segment.written_events = end_event - segment.first_event;
    return true;
}

bool Stream::write_held(bool last) {
    if (held_.segment && write(*held_.segment, held_.used, held_.end_event, last)) {
        vector_->release(std::move(held_.segment));
    }
    return !held_.segment;
}

void Stream::retire(std::uint32_t used, std::uint64_t end_event) {
    if (!segment_ || (write_held(false) && write(*segment_, used, end_event, false))) {
        return;
    }
    if (used > segment_->written_records) {
        Held older = std::exchange(held_, {std::move(segment_), used, end_event});
        if (older.segment) {
            vector_->release(std::move(older.segment));
        }
    }
}

void Stream::start(std::unique_ptr<Segment> segment, std::uint64_t first_event) {
    segment_ = std::move(segment);
    segment_->reset(id_, first_event);
    header_ = &segment_->header();
    cursor_ = header_->records();
    limit_ = cursor_ + segment_->capacity;
    ++restarts_;
}

void Stream::adopt(StreamId id) {
    retire(used(), events_);
    id_ = id;
    restarts_ += events_;
    events_ = 0;
    if (segment_) {
        start(std::move(segment_), 0);
    } else {
        cursor_ = limit_ = nullptr;
    }
}

void Stream::make_room(std::size_t records) {
    if (records >= limits::block_records - 1) {
        throw Error(ErrorKind::limit, "a call has " + std::to_string(records - 1) +
                                          " requests, more than can be recorded");
    }
    const auto needed = static_cast<std::uint32_t>(records + 1);  // with the flush's own record
    if (vector_ == nullptr) {
        start(capacity() >= needed
                  ? std::move(segment_)
                  : Segment::anonymous(std::max(std::bit_ceil(needed), discarding_capacity)),
              events_);
        return;
    }
    const std::int64_t began = clock::ticks();
    const bool had_events = used() != 0;
    retire(used(), events_);
    // A large segment serves one large call, or a run of them.
    const std::uint32_t most = std::max(StaticVector::usual_capacity, needed * 4);
    if (segment_ && (capacity() < needed || capacity() > most || !vector_->is_current(*segment_))) {
        vector_->release(std::move(segment_));
    }
    start(segment_ ? std::move(segment_) : vector_->allocate(needed), events_);
    if (had_events) {
        record_flush(began);
    }
}

void Stream::flush() {
    const std::int64_t began = clock::ticks();
    if (vector_ != nullptr && segment_ && write_held(false) &&
        write(*segment_, used(), events_, false)) {
        if (!vector_->is_current(*segment_)) {
            segment_ = vector_->allocate(0);
        }
        start(std::move(segment_), events_);
        record_flush(began);
    }
}

void Stream::record_flush(std::int64_t start) {
    *cursor_ = {.start = start,
                .end = clock::ticks(),
                .call = Call::flush,
                .flags = id_.depth > 0 ? flags::nested : std::uint8_t{0}};
    publish(cursor_ + 1);
}

Record* Stream::widen(Record* head, std::size_t records) {
    if (records <= static_cast<std::size_t>(limit_ - head)) {
        return head;
    }
    // The event is in both segments for a moment, so that a kill always finds it.
    const auto capacity = static_cast<std::uint32_t>(records);
    std::unique_ptr<Segment> wider =
        vector_ != nullptr ? vector_->allocate(capacity) : Segment::anonymous(capacity);
    wider->reset(id_, events_ - 1);
    Record* const moved = wider->header().records();
    Record* const end = std::copy(head, cursor_, moved);
    __atomic_store_n(&wider->header().used, static_cast<std::uint32_t>(end - moved),
                     __ATOMIC_RELEASE);

    resize_last(head);
    retire(used(), events_ - 1);
    if (segment_ && vector_ != nullptr) {
        vector_->release(std::move(segment_));
    }
    segment_ = std::move(wider);
    header_ = &segment_->header();
    cursor_ = end;
    limit_ = moved + segment_->capacity;
    return moved;
}

Record* Stream::open_event() const {
    const std::span records(cursor_ - used(), cursor_);
    const auto last = std::find_if(records.rbegin(), records.rend(), is_head);
    return last != records.rend() && !last->returned() ? &*last : nullptr;
}

Stream::Snapshot Stream::snapshot() const {
    return {segment_ ? segment_->first_event : events_, {cursor_ - used(), cursor_}};
}

void Stream::continue_from(const Snapshot& snapshot) {
    held_ = {};
    start(vector_->allocate(static_cast<std::uint32_t>(snapshot.records.size())),
          snapshot.first_event);
    resize_last(std::ranges::copy(snapshot.records, cursor_).out);
}

bool Stream::write_finished() {
    if (!segment_) {
        return write_held(true);
    }
    // The owner may be appending, so this goes by what it has published.
    const std::span<const Record> published(header_->records(),
                                            __atomic_load_n(&header_->used, __ATOMIC_ACQUIRE));
    const bool is_whole = vector_->check(*segment_);
    const auto is_unfinished = [](const Record& record) {
        return is_head(record) &&
               (__atomic_load_n(&record.end, __ATOMIC_ACQUIRE) == never ||
                (record.is(flags::folded) && (record.repeats() & storage::poll_in_flight) != 0));
    };
    const auto end = std::find_if(published.begin(), published.end(), is_unfinished);
    const std::uint64_t end_event =
        is_whole ? segment_->first_event + std::count_if(published.begin(), end, is_head)
                 : __atomic_load_n(&events_, __ATOMIC_RELAXED) -
                       std::count_if(end, published.end(), is_head);
    return write_held(true) &&
           write(*segment_, static_cast<std::uint32_t>(end - published.begin()), end_event, true) &&
           end == published.end();
}

}  // namespace mpitap::buffer
