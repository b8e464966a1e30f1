// The program's own phases, timed across ranks. The definitions are in docs/regions.md.
#pragma once

#include <functional>

#include "core/index/trace.hpp"
#include "core/model/selection.hpp"
#include "core/support/pipeline.hpp"
#include "core/tables/table.hpp"

namespace mpitap::regions {

/// The tables "regions", "rates", "counters" and "rank_regions", and for machine formats
/// "region_statistics". Text has "rank_regions" only if it is short, or if `per_rank`. Call it
/// on all workers; only the leader's result counts.
Result regions_of(const index::Trace& trace, const Selection& selection = {},
                  bool per_rank = false);

/// One row for each instance, in order of its end. There may be any number, so `visit` gets them as
/// tables with the same columns: first one without rows, and then the others, on several threads at
/// once. The sequels that it returns run in order. The trace must have only one worker. Returns the
/// notices.
std::vector<std::string> region_samples(const index::Trace& trace, const Selection& selection,
                                        const std::function<Sequel(const Table&)>& visit);

}  // namespace mpitap::regions
