// Why did it hang or die? The rules are in docs/hangs.md.
#pragma once

#include "core/index/trace.hpp"
#include "core/model/selection.hpp"
#include "core/tables/table.hpp"

namespace mpitap::diagnose {

/// Describes the end of the trace; the selection only narrows the rows. Call it on all workers. It
/// is empty except on the leader.
///
/// The table `ranks`, if asked for, comes first. Its `waits_for` lists may add up to the square of
/// the ranks.
Result diagnose(const index::Trace& trace, const Selection& selection = {},
                bool with_each_rank = true);

}  // namespace mpitap::diagnose
