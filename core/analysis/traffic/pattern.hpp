// Finds halo exchanges and the loop around them. The method is in docs/traffic.md.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/analysis/traffic/process_grid.hpp"
#include "core/analysis/traffic/survey.hpp"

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

/// With no exchanges, no rank has steps.
struct Pattern {
    std::vector<Exchange> exchanges;  // the most frequent first
    std::optional<ProcessGrid> grid;
    /// The master of a farm of workers, which is no halo exchange.
    std::optional<std::int32_t> hub;
};

Pattern find_pattern(const Job& job, std::span<const RankSurvey> ranks);

/// The middle value; of two, the larger. There must be some.
std::int64_t median_of(std::vector<std::int64_t> values);

}  // namespace mpitap::traffic
