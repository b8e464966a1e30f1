// The program's own phases, timed across ranks. The definitions are in docs/regions.md.
#pragma once

#include <functional>

#include "core/model/trace.hpp"
#include "core/tables/table.hpp"

namespace mpitap::regions {

/// The tables "regions", "rates", "counters" and "rank_regions", and for machine formats
/// "region_statistics". Text has "rank_regions" only if it is short, or if `per_rank`.
Result regions_of(const Trace& trace, const Selection& selection = {}, bool per_rank = false);

/// One row for each instance, in order of its end. There may be any number, so `visit` gets them as
/// one or more tables with the same columns. Returns the notices.
std::vector<std::string> region_samples(const Trace& trace, const Selection& selection,
                                        const std::function<void(const Table&)>& visit);

}  // namespace mpitap::regions
