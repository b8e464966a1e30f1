// Merges a plan's sources into chunks, through runs where there are too many to decode at once.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/storage/merged_file.hpp"
#include "merge/engine/slice.hpp"
#include "merge/workers/workers.hpp"

namespace mpitap::engine {

/// What each worker is given.
struct MergeWork {
    Plan plan;
    Sizes sizes;
    std::array<std::uint32_t, 2> run_files{};  // in plan.files
    std::string output;
    std::uint64_t output_offset = 0;  // where the chunks go
};

struct Written {
    std::vector<storage::ChunkEntry> chunks;
    std::uint64_t end_offset = 0;
    std::vector<std::int64_t> latest_ns;  // by rank
    std::vector<BadBlock> bad_blocks;     // some more than once
};

/// All workers call this, the leader with the work and the others with none.
Written merge_together(MergeWork work, workers::Workers& workers);

/// Visits in order the events that start in the window, on this thread.
void merge_window(const MergeWork& work, Window window, const Trace::Visitor& visit);

}  // namespace mpitap::engine
