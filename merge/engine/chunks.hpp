// The second pass over a group's events, which writes its chunks.
#pragma once

#include <tuple>
#include <vector>

#include "core/index/outline.hpp"
#include "core/storage/spill.hpp"
#include "merge/engine/survey.hpp"

namespace mpitap::engine {

/// A group's part of the outline. Offsets are within a worker's file of `Chunking::output`.
struct GroupOutline {
    std::vector<index::ChunkEntry> chunks;  // by slice
    std::vector<std::uint64_t> chunk_checksums;
    std::vector<index::LevelEntry> levels;
    std::vector<std::uint64_t> level_checksums;
    std::vector<index::RankEntry> ranks;
    std::vector<index::MisuseEntry> misuses;

    auto fields() {
        return std::tie(chunks, chunk_checksums, levels, level_checksums, ranks, misuses);
    }
};

struct Chunking {
    const Job& job;
    const Plan& plan;
    const Tiling& tiling;
    const index::Outline& outline;  // its slices and regions
    const index::RegionTree& regions;
    const std::vector<RankNotes>& notes;
    const storage::Spill& links;
    storage::Spill& output;

    /// On any thread of the worker that surveyed the group.
    [[nodiscard]] GroupOutline write(std::uint32_t number) const;
};

}  // namespace mpitap::engine
