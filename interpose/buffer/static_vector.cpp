#include "interpose/buffer/static_vector.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "core/storage/frame.hpp"
#include "core/support/error.hpp"
#include "interpose/buffer/clock.hpp"

namespace mpitap::buffer {

std::unique_ptr<Segment> Segment::anonymous(std::uint32_t capacity) {
    auto segment = std::make_unique<Segment>();
    segment->mapping = std::make_unique<Mapping>(storage::segment_bytes(capacity));
    segment->capacity = capacity;
    return segment;
}

void Segment::reset(StreamId owner, std::uint64_t first) {
    stream = owner;
    first_event = first;
    written_records = 0;
    written_events = 0;
    storage::SegmentHeader& shared = header();
    __atomic_store_n(&shared.used, 0, __ATOMIC_SEQ_CST);
    shared.capacity = capacity;
    shared.stream = owner;
    shared.first_event = first;
    __atomic_store_n(&shared.mark, storage::SegmentHeader::expected_mark, __ATOMIC_SEQ_CST);
}

StaticVector::StaticVector(RankWriter& writer) : writer_(writer) { start_file(); }

void StaticVector::close_file() {
    free_.clear();
    header_page_.reset();
    file_.reset();
    ++generation_;
}

void StaticVector::start_file() {
    close_file();
    try {
        file_ =
            std::make_unique<JobFile>(writer_.stem() + std::string(storage::vector_file_extension));
        file_->allocate(storage::vector_page_bytes);
        header_page_ = std::make_unique<Mapping>(storage::vector_page_bytes, file_->file(), 0);
        storage::make_preamble(storage::vector_file_magic)
            .copy(static_cast<char*>(header_page_->address()), storage::preamble_bytes);
        update_header();
    } catch (const Error& error) {
        give_up(error.what());
    }
}

void StaticVector::give_up(const std::string& cause) {
    writer_.report("vector", cause + "; if this job is killed, its last calls will be lost");
    if (file_ && file_->size() <= storage::vector_page_bytes) {
        file_->remove();
        file_.reset();
    }
}

std::unique_ptr<Segment> StaticVector::allocate(std::uint32_t records) {
    const std::uint32_t capacity = std::bit_ceil(std::max(records, usual_capacity) + 1) - 1;
    const auto fitting = std::find_if(free_.begin(), free_.end(), [&](const auto& segment) {
        return segment->capacity == capacity;
    });
    if (fitting != free_.end()) {
        std::unique_ptr<Segment> segment = std::move(*fitting);
        free_.erase(fitting);
        return segment;
    }
    if (file_ && file_->is_intact()) {
        try {
            const std::uint64_t offset = file_->size();
            file_->allocate(storage::segment_bytes(capacity));
            auto segment = std::make_unique<Segment>();
            segment->mapping =
                std::make_unique<Mapping>(storage::segment_bytes(capacity), file_->file(), offset);
            segment->capacity = capacity;
            segment->generation = generation_;
            return segment;
        } catch (const Error& error) {
            give_up(error.what());
        }
    }
    std::unique_ptr<Segment> segment = Segment::anonymous(capacity);
    segment->generation = file_ ? 0 : generation_;  // so that a later file replaces it
    return segment;
}

void StaticVector::release(std::unique_ptr<Segment> segment) {
    segment->reset({}, 0);
    if (segment->generation == generation_) {
        madvise(segment->mapping->address(), storage::segment_bytes(segment->capacity),
                MADV_DONTNEED);
        free_.push_back(std::move(segment));
    }
}

bool StaticVector::check(const Segment& segment) {
    if (segment.generation == generation_ && file_ && !removed_ &&
        (segment.mapping->has_faulted() || !file_->is_intact())) {
        writer_.report("lost vector", file_->file().path() +
                                          " was deleted, cut or closed while the job ran; the "
                                          "calls just before that may be lost");
        file_->remove();
        start_file();
    }
    return is_current(segment);
}

void StaticVector::update_header() {
    if (header_page_) {
        const storage::VectorHeader header{writer_.process().id,
                                           writer_.membership().rank,
                                           writer_.membership().world_size,
                                           writer_.process().start,
                                           clock::anchor(),
                                           stopped_.has_value(),
                                           stopped_.value_or(Termination{})};
        std::memcpy(static_cast<char*>(header_page_->address()) + storage::preamble_bytes, &header,
                    sizeof header);
    }
}

void StaticVector::note_stop(Termination termination) {
    stopped_ = termination;
    update_header();
}

void StaticVector::remove_file() {
    if (file_ && !std::exchange(removed_, true)) {
        file_->remove();
    }
}

}  // namespace mpitap::buffer
