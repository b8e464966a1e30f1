// The one full reading of the trace: its messages, and each rank's rhythm and times.
#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "core/analysis/match_counts.hpp"
#include "core/analysis/traffic/messages.hpp"
#include "core/analysis/traffic/rank_groups.hpp"
#include "core/analysis/traffic/routes.hpp"
#include "core/analysis/traffic/step_clock.hpp"

namespace mpitap::traffic {

/// One rank's time steps: each has one exchange in which `site` sends to `partner`.
struct Loop {
    std::int64_t steps = 0;  // none, if the rank has no loop
    std::uint32_t thread = 0;
    std::uint32_t site = no_site;
    std::int32_t partner = absent;
    std::int64_t sends_per_step = 0;
    std::int64_t first_ns = 0;  // of those sends
    std::int64_t last_ns = 0;

    [[nodiscard]] std::int64_t middle_ns() const { return first_ns + (last_ns - first_ns) / 2; }
};

struct RankSurvey {
    /// That of its most frequent exchange, on whichever thread.
    Loop loop;
    std::vector<RegularSite> sites;  // of that thread
    /// As if all of the selection were in the loop, and every message part of its exchange.
    StepTimes of_loop_thread;
    StepTimes of_all_threads;

    auto fields() { return std::tie(loop, sites, of_loop_thread, of_all_threads); }
};

struct Survey {
    std::vector<RankGroup> groups;  // what was read
    std::vector<RankSurvey> ranks;
    std::vector<SiteUse> sites;
    // Only the leader has all of these.
    Messages messages;
    analysis::MatchCounts counts;
};

/// It looks at all ranks, since a grid does not show in a part of them. Call it on all workers.
Survey survey_of(const index::Trace& trace, const timeline::Scope& scope);

}  // namespace mpitap::traffic
