#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/model/trace.hpp"
#include "core/storage/codec.hpp"
#include "merge/engine/plan.hpp"

namespace mpitap::engine {

/// What comes to light about a rank only when its blocks are decoded.
struct LatestTime {
    std::int32_t rank = 0;
    std::int64_t latest_ns = 0;  // of any start or end
};

/// A block that was intact when it was scanned, but does not decode.
struct BadBlock {
    std::int32_t rank = 0;
    std::uint32_t thread = 0;
    discover::Block block;
};

struct DecodeNotes {
    std::vector<LatestTime> latest_times;
    std::vector<BadBlock> bad_blocks;
};

/// What the cursors of one thread share.
struct Reading {
    const Plan& plan;
    Window window;  // of starts
    std::size_t read_ahead_bytes = 0;
    storage::Decoder decoder{};
    DecodeNotes notes{};
};

/// Walks the events of one source that start in a window, in the job's times and numbers. It
/// holds one decoded block, and no open file.
class Cursor {
public:
    /// A key after that of every event.
    static constexpr std::uint64_t exhausted = std::uint64_t{1} << 63;

    Cursor(const Source& source, Reading& reading);

    [[nodiscard]] const Event& event() const { return *next_; }

    /// Goes to the first or next event and returns its start, or `exhausted`.
    std::uint64_t load();
    std::uint64_t advance() {
        if (++next_ == end_) [[unlikely]] {
            return load();
        }
        // The processor follows a few sequences of addresses by itself, but not hundreds. Its
        // next turn needs this event's parts, and the start of the one after it.
        __builtin_prefetch(next_ + 4);
        for (std::uint32_t record = 0; record <= next_->part_count; ++record) {
            __builtin_prefetch(next_->head + record + 2);
        }
        return (*next_)->start;
    }

private:
    std::string_view take_bytes();
    bool decode(const discover::Block& block, std::string_view bytes);
    void translate(const discover::Block& block, std::span<Event> events);

    const Event* next_ = nullptr;
    const Event* end_ = nullptr;
    const Source* source_;
    Reading* reading_;
    std::span<const discover::Block> blocks_;  // still to come
    std::string fetched_;                      // the bytes of the first few of them
    std::size_t taken_ = 0;
    Batch batch_;
    std::int64_t latest_ns_ = 0;
};

}  // namespace mpitap::engine
