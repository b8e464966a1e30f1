// The first pass over a group's events. It numbers their operations for the join, and learns what
// must be known before any chunk is written.
#pragma once

#include <map>
#include <tuple>
#include <vector>

#include "core/index/nesting.hpp"
#include "core/matching/endpoints.hpp"
#include "core/matching/visibility.hpp"
#include "merge/engine/plan.hpp"
#include "merge/engine/tiling.hpp"

namespace mpitap::engine {

/// What every worker is told of a rank.
struct RankSurvey {
    std::int64_t latest_ticks = std::numeric_limits<std::int64_t>::min();  // of any start or end
    std::vector<Gap> bad_blocks;                                           // in ticks

    auto fields() { return std::tie(latest_ticks, bad_blocks); }
};

struct GroupSurvey {
    std::vector<RankSurvey> ranks;
    std::vector<matching::Visibility> visibilities;
    std::vector<storage::Fragment> endpoints;
    std::vector<TimeSample> samples;
    index::RegionNodes regions;

    auto fields() { return std::tie(ranks, visibilities, endpoints, samples, regions); }
};

/// What only the writer of a rank's chunks needs.
struct RankNotes {
    index::MisnamedEnds misnamed_ends;
    std::vector<std::uint64_t> leaked;  // requests, sorted
    /// By thread, the start of its last call that returned and is no poll or local one.
    std::vector<std::int64_t> last_calls;
};

struct Surveying {
    const Job& job;
    Plan& plan;  // blocks that do not decode become gaps of it
    const Tiling& tiling;
    const matching::Buckets& buckets;
    storage::Spill& endpoints;
    std::vector<RankNotes>& notes;  // by rank
    std::vector<bool> recorded;     // likewise

    /// On any thread.
    [[nodiscard]] GroupSurvey survey(RankGroup group) const;
};

}  // namespace mpitap::engine
