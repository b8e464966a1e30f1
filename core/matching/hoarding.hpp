// Keeps the matcher's memory bounded when operations never find their end or their partner.
#pragma once

#include <cstddef>
#include <vector>

#include "core/matching/ledger.hpp"
#include "core/matching/visibility.hpp"

namespace mpitap::matching {

/// The operations to let go of, in order on each rank. A rank with more than its share keeps its
/// newest, which may be in flight, and its oldest, whose partners may only be far behind.
std::vector<Tracked*> find_hoarded(Ledger& ledger, const Visibility& visibility, std::size_t ranks,
                                   std::size_t capacity);

}  // namespace mpitap::matching
