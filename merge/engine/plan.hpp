// All that a worker needs to do any part of a merge.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "core/model/job.hpp"
#include "merge/clocks/conversion.hpp"
#include "merge/discover/block.hpp"

namespace mpitap::engine {

/// In records. They shape the output, so they never depend on the machine. Tests make them small.
struct Sizes {
    std::uint64_t least_slice = 1U << 16U;
    std::uint64_t slice = 1U << 17U;     // once there are enough ranks to fill it with chunks
    std::uint64_t slice_per_rank = 96;   // in a wide job, so that the open state stays small
    std::uint64_t chunk = 1U << 13U;     // unless one rank has more in a slice
    std::uint64_t block = 1U << 13U;     // likewise, and the block is ended at twice this
    std::uint64_t bucket = 1U << 15U;    // joined at once
    std::uint64_t patience = 1U << 16U;  // see matching::Outcomes
};

/// One thread's events at one depth of nesting, in order of start.
struct Stream {
    std::uint32_t thread = 0;
    std::vector<discover::Block> blocks;

    auto fields() { return std::tie(thread, blocks); }
};

struct LocalComm {
    std::uint32_t comm = no_comm;
    std::uint32_t peers = 0;  // in Plan::groups
};

/// From one rank's numbers to the job's.
struct Translation {
    std::vector<std::uint32_t> sites;
    std::vector<LocalComm> comms;
    std::vector<std::int32_t> names;

    auto fields() { return std::tie(sites, comms, names); }
};

/// Job::names starts with a stand-in for any name whose definition is lost.
inline constexpr std::int32_t lost_name = 0;

struct RankPlan {
    std::vector<Stream> streams;  // by thread and depth, which breaks ties
    std::vector<Gap> gaps;        // in ticks
    Translation translation;

    auto fields() { return std::tie(streams, gaps, translation); }
};

struct Plan {
    std::vector<std::string> files;
    std::vector<RankPlan> ranks;
    std::vector<RankList> groups;
    bool is_translated = false;                   // the events have the job's numbers already
    std::vector<clocks::Conversion> conversions;  // by host
    Sizes sizes;
    std::string workspace;  // what the paths of temporary files begin with

    auto fields() {
        return std::tie(files, ranks, groups, is_translated, conversions, sizes, workspace);
    }
};

}  // namespace mpitap::engine
