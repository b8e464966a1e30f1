// What Trace promises. A checksum finds accidents, but anybody can compute one.
#pragma once

#include <span>

#include "core/storage/merged_file.hpp"

namespace mpitap::storage {

/// Whether each of its members is a rank of the world or `unknown_peer`.
bool fits_world(const RankList& ranks, std::size_t world_size);

bool is_consistent(const Job& job);

/// Whether `next` makes sense, and comes after `previous` both in the file and in time.
bool can_follow(const ChunkEntry& previous, const ChunkEntry& next);
bool is_consistent(std::span<const ChunkEntry> chunks, std::uint64_t end_offset);

/// Whether a decoded chunk is what its entry says, and refers only to what the job has.
bool is_consistent(const Batch& batch, const ChunkEntry& entry, const Job& job);

}  // namespace mpitap::storage
