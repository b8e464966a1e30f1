// A chunk is one slice of some neighbouring ranks. It is a run of `chunk` frames, each a block:
//
//   events   rank by rank, each rank's in order of start; see core/storage/packing.hpp
//   heads    a RankHead for each rank, in two columns; see state_codec.hpp
//   links    one for each operation, in order of posting, in two columns; see link_codec.hpp
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/index/state_codec.hpp"
#include "core/matching/link.hpp"
#include "core/storage/codec.hpp"

namespace mpitap::index {

class BlockEncoder {
public:
    /// Each rank's events and links are added before its head. Returns the copy of its records,
    /// which may be changed until the next is added.
    Record* add(const Event& event) {
        const std::size_t count = event.part_count + 1UL;
        if (used_ + count > records_.size()) [[unlikely]] {
            grow(count);
        }
        Record* const head = &records_[used_];
        for (std::size_t record = 0; record < count; ++record) {
            head[record] = event.head[record];
        }
        used_ += count;
        events_.push_back(event);
        events_.back().head = head;
        return head;
    }

    void add(std::span<const matching::Link> links);
    void add(const RankHead& head, Window slice);

    [[nodiscard]] std::size_t records() const { return used_; }

    /// Appends a frame with all that was added.
    void finish(std::string& out);

private:
    void grow(std::size_t more);

    std::vector<Record> records_;
    std::size_t used_ = 0;
    std::vector<Event> events_;
    matching::Link last_link_;
    std::int32_t last_rank_ = 0;
    storage::NumberWriter head_shapes_;
    storage::NumberWriter head_times_;
    storage::NumberWriter link_shapes_;
    storage::NumberWriter link_times_;
    storage::Encoder encoder_;
    std::string payload_;
};

/// Gives one rank of a block after another. All its errors are damaged or limit errors.
class BlockDecoder {
public:
    explicit BlockDecoder(Bounds bounds) : bounds_(bounds) {}

    /// `sites`, unless it is empty, has the site to give for each stored one.
    void decode(std::string_view payload, Window slice, bool with_links,
                std::span<const std::uint32_t> sites);

    /// False after the last.
    bool next_rank();

    [[nodiscard]] RankHead& head() { return head_; }
    [[nodiscard]] std::span<const Event> events() const { return events_; }
    /// Empty if they were not asked for.
    [[nodiscard]] std::span<const matching::Link> links() const { return links_; }

private:
    void check_events() const;
    void take_links();
    void rename_sites();

    Bounds bounds_;
    Window slice_;
    bool with_links_ = false;
    std::span<const std::uint32_t> sites_;
    storage::Decoder decoder_;
    Batch batch_;
    std::array<std::string, 4> columns_;
    storage::NumberReader head_shapes_;
    storage::NumberReader head_times_;
    storage::NumberReader link_shapes_;
    storage::NumberReader link_times_;
    matching::Link last_link_;

    RankHead head_;
    std::span<const Event> events_;
    std::vector<matching::Link> link_memory_;
    std::span<matching::Link> links_;
};

}  // namespace mpitap::index
