// Finds where each rank's loop begins and ends, and so the parts of its steps.
#pragma once

#include <vector>

#include "core/analysis/traffic/pattern.hpp"

namespace mpitap::traffic {

/// On a rank without a loop, there are no steps and the reductions are those of its whole run.
struct RankSteps : StepTimes {
    std::int32_t rank = 0;
    std::int64_t steps = 0;

    auto fields() { return std::tie(parts_ns, reductions, rank, steps); }
};

/// Of the selected ranks. It reads again only where the survey's times may be wrong: around the
/// loop's two ends, and where a message is no part of the exchange. Call it on all workers.
std::vector<RankSteps> steps_of(const index::Trace& trace, const timeline::Scope& scope,
                                const Survey& survey, const Pattern& pattern);

}  // namespace mpitap::traffic
