// The instances of regions, summed for each rank and for the job.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/index/trace.hpp"
#include "core/tables/statistics.hpp"

namespace mpitap::regions {

/// The counters that have a meaning, with those of the regions inside.
struct Work {
    double flops = 0;
    double bytes = 0;
    double points = 0;

    /// Nothing, for a counter without a meaning.
    static Work of(const std::string& counter, double amount);
    Work& operator+=(const Work& other);
    bool operator==(const Work&) const = default;
};

struct RegionOnRank {
    std::int32_t rank = 0;
    index::RegionId region = index::no_region;
    Cycles cycles;
    std::int64_t mpi_ns = 0;
    std::int64_t paused_ns = 0;
    /// The time of its busiest thread, which is what the rank's rates go by.
    std::int64_t rate_ns = 0;
    /// The time of the region around it, or else of the rank; none if that was not selected.
    std::int64_t parent_ns = 0;
    Work work;
};

struct RegionProfile {
    std::string path;
    std::string name;
    std::size_t depth = 0;  // among the selected regions, from 0
    Statistics statistics;
    std::int64_t mpi_ns = 0;
    std::int64_t paused_ns = 0;
    std::int64_t rate_ns = 0;    // of the slowest rank
    std::int64_t parent_ns = 0;  // on all ranks, also those that never entered this region
    Work work;
    std::map<std::int32_t, Spread> counters;  // its own, by name
};

struct RegionTree {
    /// Each is followed by those inside it, the longest first.
    std::vector<RegionProfile> regions;
    /// By rank, then in the same order; `region` is a position in `regions`.
    std::vector<RegionOnRank> on_ranks;
    std::vector<std::string> notices;
};

/// Call it on all workers. It is empty except on the leader.
RegionTree region_tree(const index::Trace& trace, const Selection& selection = {});

}  // namespace mpitap::regions
