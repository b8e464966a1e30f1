#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace mpitap::traffic {

/// Two ranks that exchange messages, in either direction.
using Edge = std::pair<std::int32_t, std::int32_t>;

struct ProcessGrid {
    /// In the order of MPI_Cart_create: neighbours in the last dimension are consecutive ranks.
    std::vector<std::int32_t> sizes;
    std::vector<bool> periodic;  // never where the size is 2, since the edges would be the same
    bool corners = false;        // diagonal neighbours are partners too
};

/// The grid, of up to four dimensions, whose neighbours are exactly these edges. It holds the ranks
/// that have any edge, in order.
std::optional<ProcessGrid> find_grid(std::span<const Edge> edges);

/// The one rank that is in every edge, if it has several partners.
std::optional<std::int32_t> find_hub(std::span<const Edge> edges);

}  // namespace mpitap::traffic
