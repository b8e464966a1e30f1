// From a plan to a merged file, on all workers:
//
//   1. survey each group of ranks, which numbers their operations
//   2. on several hosts, join the operations for evidence about clocks, and align those
//   3. join the operations for their links
//   4. write each group's chunks
//   5. copy the chunks into order of time
#pragma once

#include <functional>
#include <span>
#include <string>

#include "core/support/workers.hpp"
#include "merge/clocks/observe.hpp"
#include "merge/engine/plan.hpp"
#include "merge/engine/survey.hpp"

namespace mpitap::engine {

/// Like clocks::Observe, under the plan's conversions as they then are.
using ObserveJob =
    std::function<void(unsigned shift, const std::function<void(const clocks::Observation&)>&)>;

/// What only the leader has.
struct MergeWork {
    Job job;
    Plan plan;
    std::string output;
    /// Makes the job's times and the plan's conversions final, once the ranks have been surveyed.
    std::function<void(MergeWork&, std::span<const RankSurvey>, const ObserveJob&)> settle_times{};
};

/// The leader calls this, and the others help_write().
void write_trace(MergeWork& work, Workers& workers);
void help_write(Workers& workers);

}  // namespace mpitap::engine
