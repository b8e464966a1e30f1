// A checksum finds accidents, but anybody can compute one.
#pragma once

#include "core/model/job.hpp"

namespace mpitap::storage {

/// Whether each of its members is a rank of the world or `unknown_peer`.
bool fits_world(const RankList& ranks, std::size_t world_size);

bool is_consistent(const Job& job);

}  // namespace mpitap::storage
