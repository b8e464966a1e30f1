// The open state as numbers. What repeats from rank to rank goes to one column, and times, which
// are noise, to another.
#pragma once

#include <vector>

#include "core/index/nesting.hpp"
#include "core/index/open_state.hpp"
#include "core/storage/numbers.hpp"

namespace mpitap::index {

/// What a chunk holds about one rank, besides its events and links.
struct RankHead {
    std::int32_t rank = 0;
    std::uint32_t events = 0;
    std::uint32_t links = 0;
    /// A rank with many events goes on in the next block.
    bool begins = true;
    bool ends = true;
    RankState state;                   // if it begins
    std::vector<NextCall> next_calls;  // if it ends
    std::vector<RegionChange> changes;
};

/// What stored numbers may refer to.
struct Bounds {
    const Job& job;
    const RegionNodes& regions;
};

/// `previous` is the rank before it in the block.
void put_head(const RankHead& head, std::int32_t previous, Window slice,
              storage::NumberWriter& shapes, storage::NumberWriter& times);

/// Reuses the memory of `head`. Throws a damaged error.
void take_head(RankHead& head, std::int32_t previous, Window slice, const Bounds& bounds,
               storage::NumberReader& shapes, storage::NumberReader& times);

}  // namespace mpitap::index
