// Finds halo exchanges and the loop around them. The method is in docs/traffic.md.
#pragma once

#include <optional>
#include <vector>

#include "core/analysis/traffic/process_grid.hpp"
#include "core/model/trace.hpp"

namespace mpitap::traffic {

/// The sites that send equally often to fixed partners. Counts are those of the median rank.
struct Exchange {
    std::uint32_t site = no_site;  // the one that sends most
    Call call = Call::flush;
    std::int64_t sites = 0;
    std::int64_t ranks = 0;
    std::int64_t times = 0;
    std::int64_t partners = 0;  // the most of any rank
    std::int64_t messages = 0;  // of all ranks and times
    std::int64_t bytes = 0;
};

/// One rank's time steps: each has one exchange in which `site` sends to `partner`.
struct Loop {
    std::int64_t steps = 0;  // none, if the rank has no loop
    std::uint32_t thread = 0;
    std::uint32_t site = no_site;
    std::int32_t partner = absent;
    std::int64_t sends_per_step = 0;
    std::int64_t first_ns = 0;  // of those sends
    std::int64_t last_ns = 0;
};

/// When any rank used a site.
struct SiteUse {
    std::int64_t first_ns = never;
    std::int64_t last_ns = 0;
};

struct Pattern {
    std::vector<Exchange> exchanges;  // the most frequent first
    std::optional<ProcessGrid> grid;
    /// The master of a farm of workers, which is no halo exchange.
    std::optional<std::int32_t> hub;
    std::vector<Loop> loops;     // by rank
    std::vector<SiteUse> sites;  // by site
};

/// Reads the trace once. It looks at all ranks, since a grid does not show in a part of them.
Pattern find_pattern(const Trace& trace, const Selection& selection);

/// The middle value; of two, the larger. There must be some.
std::int64_t median_of(std::vector<std::int64_t> values);

}  // namespace mpitap::traffic
