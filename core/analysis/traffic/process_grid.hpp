#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <vector>

namespace mpitap::traffic {

/// Two ranks that exchange messages, in either direction.
using Link = std::pair<std::int32_t, std::int32_t>;

struct ProcessGrid {
    /// In the order of MPI_Cart_create: neighbours in the last dimension are consecutive ranks.
    std::vector<std::int32_t> sizes;
    std::vector<bool> periodic;  // never where the size is 2, since the links would be the same
    bool corners = false;        // diagonal neighbours are partners too
};

/// The grid, of up to four dimensions, whose neighbours are exactly these links. It holds the ranks
/// that have any link, in order.
std::optional<ProcessGrid> find_grid(std::span<const Link> links);

/// The one rank that is in every link, if it has several partners.
std::optional<std::int32_t> find_hub(std::span<const Link> links);

}  // namespace mpitap::traffic
