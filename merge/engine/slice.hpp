// A slice is the events of some sources that start in one window. Slices depend only on the plan,
// so it does not matter who merges which.
#pragma once

#include <span>
#include <vector>

#include "core/model/trace.hpp"
#include "merge/engine/cursor.hpp"
#include "merge/engine/plan.hpp"

namespace mpitap {

struct Slice {
    std::span<const Source> sources;
    Window window;
};

/// The records that merging the source keeps decoded at most.
std::uint64_t resident_records(const Source& source);

/// Cuts `whole` into slices of about `records`, or more where blocks that straddle the cuts would
/// otherwise be too large a part of the work.
std::vector<Slice> cut_slices(const Slice& whole, std::uint64_t records);

/// Visits its events in order of start and then of source, at most `chunk_records` at a time
/// unless one event has more.
Findings merge_slice(const Plan& plan, const Slice& slice, std::size_t chunk_records,
                     const Trace::Visitor& visit);

}  // namespace mpitap
