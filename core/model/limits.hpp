// Readers refuse a file that claims more than this, before allocating for it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace mpitap::inline model::limits {

inline constexpr std::int32_t ranks = 1 << 24;
/// Threads of one rank that are alive at once and call MPI.
inline constexpr std::uint32_t live_threads = 4096;
/// Threads that a rank numbers in its whole life.
inline constexpr std::uint32_t threads = 1U << 20;
/// Records in one block or chunk, and so the requests in one wait.
inline constexpr std::uint32_t block_records = 1U << 21;
/// Bytes in one stored block.
inline constexpr std::uint32_t block_bytes = 1U << 28;
/// Bytes in one of its columns of links or open state, unpacked.
inline constexpr std::uint32_t column_bytes = 1U << 28;
/// Bytes in all the blocks of one chunk.
inline constexpr std::uint64_t chunk_bytes = std::uint64_t{1} << 32;
/// No time in a merged trace is later, so sums of two cannot overflow.
inline constexpr std::int64_t latest_ns = std::int64_t{1} << 62;
/// Distinct names of regions, counters and parameters in one rank, and the bytes of each.
inline constexpr std::uint32_t names = 1U << 14;
inline constexpr std::size_t name_bytes = 255;

}  // namespace mpitap::inline model::limits
