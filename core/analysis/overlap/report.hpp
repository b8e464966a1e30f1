// The tables and findings of `overlap`.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <vector>

#include "core/analysis/match_counts.hpp"
#include "core/analysis/overlap/exposure.hpp"
#include "core/tables/table.hpp"

namespace mpitap::overlap {

/// Requests that cannot be judged.
struct LeftOut {
    std::int64_t unfinished = 0;
    std::int64_t freed = 0;
    std::int64_t interrupted = 0;

    auto fields() { return std::tie(unfinished, freed, interrupted); }
};

struct Outcome {
    std::vector<PostingSite> sites;        // by line and call
    std::array<LatencyFit, 2> fits;        // within a host, and between hosts
    std::vector<std::int64_t> outside_ns;  // by rank
    std::int64_t elapsed_ns = 0;
    LeftOut left_out;
    analysis::MatchCounts counts;
};

/// The one that could save most first. Late partners are left to `waits`, which knows their cause.
std::vector<Finding> findings_of(const Job& job, const Outcome& outcome);
Result result_from(const Job& job, const Outcome& outcome);

}  // namespace mpitap::overlap
