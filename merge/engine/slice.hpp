// A slice is the events of some sources that start in one window. Slices depend only on the plan,
// so it does not matter who merges which.
#pragma once

#include <span>
#include <vector>

#include "core/model/trace.hpp"
#include "merge/engine/cursor.hpp"
#include "merge/engine/plan.hpp"

namespace mpitap::engine {

/// In records. They shape the output, so they never depend on the machine. Tests make them small.
struct Sizes {
    std::uint64_t resident = 1U << 19;  // decoded at once by one thread
    std::uint64_t group = 1U << 18;     // likewise in a pass over groups, which is faster in cache
    std::uint64_t slice = 1U << 19;
    std::uint64_t chunk = 1U << 14;
    std::uint64_t run_chunk = 1U << 11;
    /// A slice is at least this many times what is resident, since blocks that straddle its ends
    /// are decoded twice.
    std::uint64_t slice_per_resident = 8;
};

struct Slice {
    std::span<const Source> sources;
    Window window;
};

/// The records that merging the source keeps decoded at most.
std::uint64_t resident_records(const Source& source);

std::vector<Slice> cut_slices(const Slice& whole, const Sizes& sizes);

/// Visits its events in order of start and then of source, at most `chunk_records` at a time
/// unless one event has more.
DecodeNotes merge_slice(const Plan& plan, const Slice& slice, std::size_t chunk_records,
                        const Trace::Visitor& visit);

}  // namespace mpitap::engine
