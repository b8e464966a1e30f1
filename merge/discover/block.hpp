#pragma once

#include <cstdint>

namespace mpitap::discover {

/// One frame of events.
struct Block {
    std::uint64_t offset = 0;
    std::uint32_t bytes = 0;
    std::uint32_t file = 0;
    std::uint32_t events = 0;
    std::uint32_t records = 0;
    std::uint32_t repeated = 0;  // its first events, which the block before it holds too
    /// Its events start within these, which never go backwards in a source.
    std::int64_t first_ticks = 0;
    std::int64_t last_ticks = 0;
};

}  // namespace mpitap::discover
