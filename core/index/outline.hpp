// The small sections of a merged file, besides the job. Each is an array of its entries.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/index/levels.hpp"
#include "core/index/nesting.hpp"
#include "core/model/selection.hpp"
#include "core/storage/sections.hpp"

namespace mpitap::index {

struct ChunkEntry {
    std::uint64_t offset = 0;  // within its section
    std::uint64_t bytes = 0;
    /// From the earliest start of a request or region that it ends, to the latest end of its calls.
    /// A window needs the chunks that reach it in this way.
    std::int64_t earliest_ns = 0;
    std::int64_t latest_ns = 0;
    std::uint32_t events = 0;
    std::uint32_t slice = 0;
    std::int32_t first_rank = 0;
    std::uint16_t ranks = 0;
    /// It has a thread's last calls, an operation whose link is a loose end, a pause, or a call on
    /// which the order of collectives on a window or a file rests.
    std::uint16_t has_loose_ends = 0;

    [[nodiscard]] std::int32_t end_rank() const { return first_rank + ranks; }
};

struct RankEntry {
    /// When its first init returned, and when it called finalize or else was last seen to work.
    std::int64_t work_from_ns = 0;
    std::int64_t work_to_ns = -1;  // negative if it made no call
    std::int64_t paused_ns = 0;
    std::int64_t largest_buffered = 0;  // of its sends that ended before their receive was posted
    std::uint32_t last_thread = 0;      // the one that worked until then
    std::uint32_t spare = 0;
};

struct Outline {
    std::vector<std::int64_t> slices;  // their starts, from 0
    std::vector<ChunkEntry> chunks;    // by slice, then by rank; each slice has every rank
    std::vector<RankEntry> ranks;
    RegionNodes regions;
    std::vector<MisuseEntry> misuses;
    std::vector<LevelEntry> levels;

    /// The events that start from `from_ns` and before `to_ns`.
    [[nodiscard]] Window slice(std::size_t number) const {
        return {slices[number], number + 1 < slices.size() ? slices[number + 1] : never};
    }

    [[nodiscard]] std::size_t slice_at(std::int64_t time_ns) const;
};

inline constexpr std::string_view chunks_section = "chunks";
inline constexpr std::string_view levels_section = "levels";

/// All of a file but its chunks and then its levels, which go in between.
storage::FileEnds file_ends(const Job& job, const Outline& outline);

/// Throws a damaged error.
Outline read_outline(const storage::Directory& directory, const File& file, const Job& job);

}  // namespace mpitap::index
