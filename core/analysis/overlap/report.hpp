// The tables and findings of `overlap`.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/analysis/overlap/exposure.hpp"
#include "core/matching/matcher.hpp"
#include "core/tables/table.hpp"

namespace mpitap::overlap {

struct Outcome {
    std::vector<PostingSite> sites;
    std::array<LatencyFit, 2> fits;        // within a host, and between hosts
    std::vector<std::int64_t> outside_ns;  // by rank
    std::int64_t elapsed_ns = 0;
    // Requests that are left out.
    std::int64_t unfinished = 0;
    std::int64_t freed = 0;
    std::int64_t interrupted = 0;
    matching::MatchCounts counts;
};

/// The one that could save most first. Late partners are left to `waits`, which knows their cause.
std::vector<Finding> findings_of(const Job& job, const Outcome& outcome);
Result result_from(const Job& job, const Outcome& outcome);

}  // namespace mpitap::overlap
