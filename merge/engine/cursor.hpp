// Reads a rank's events from its files, in the job's numbers and its own ticks.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/index/open_state.hpp"
#include "core/storage/codec.hpp"
#include "merge/engine/plan.hpp"

namespace mpitap::engine {

/// Thrown for a block that was intact when it was scanned, but does not decode.
struct BadBlock : std::exception {};

/// For one that decodes at one time and not at another.
inline Error changed_files() {
    return {ErrorKind::system, "the job's files changed while they were being merged; try again"};
}

/// What the cursors of one thread share.
struct Reading {
    const Plan& plan;
    std::size_t read_ahead_bytes = 0;
    storage::Decoder decoder{};
    std::string buffer{};
};

/// Walks one stream. It holds at most one decoded block, and no open file.
class StreamCursor {
public:
    StreamCursor(std::int32_t rank, const Stream& stream, Reading& reading)
        : rank_(rank), stream_(&stream), reading_(&reading), blocks_(stream.blocks) {}

    [[nodiscard]] std::uint32_t thread() const { return stream_->thread; }
    [[nodiscard]] bool is_done() const { return events_.empty() && blocks_.empty(); }
    /// No event that is still to come starts earlier.
    [[nodiscard]] std::int64_t earliest() const {
        return events_.empty() ? blocks_.front().first_ticks : events_.front()->start;
    }

    /// Those of the block at hand that are still to come.
    [[nodiscard]] std::span<const Event> events() const { return events_; }
    void load();
    void skip(std::size_t events);

    /// The next that divides its thread's time. Its start is in ticks.
    const index::NextCall& next_call();

private:
    std::string_view take_bytes();
    void translate(const discover::Block& block, std::span<Event> events) const;

    std::int32_t rank_;
    const Stream* stream_;
    Reading* reading_;
    std::span<const discover::Block> blocks_;  // still to come
    std::string fetched_;                      // the bytes of the first few of them
    std::size_t taken_ = 0;
    Batch batch_;
    std::span<const Event> events_;

    std::uint64_t position_ = 0;  // events that were skipped
    index::NextCall next_call_;
    std::optional<std::uint64_t> next_call_position_;
};

/// Merges the streams of one rank.
class RankCursor {
public:
    RankCursor(std::int32_t rank, Reading& reading);

    /// The next few in order of start, and then of stream. Empty at the end.
    std::span<const Event> events();
    /// At least one of those.
    void skip(std::size_t events);

    /// Its start is in ticks, or `never`.
    index::NextCall next_call(std::uint32_t thread);
    [[nodiscard]] bool goes_on(std::uint32_t thread);

private:
    std::span<StreamCursor> streams_of(std::uint32_t thread);
    void put_back();

    std::vector<StreamCursor> streams_;
    /// A heap of (earliest, stream) with the least on top.
    std::vector<std::pair<std::int64_t, std::uint32_t>> order_;
};

}  // namespace mpitap::engine
