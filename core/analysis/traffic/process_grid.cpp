#include "core/analysis/traffic/process_grid.hpp"

#include <algorithm>
#include <cstdlib>

#include "core/support/sorting.hpp"

namespace mpitap::traffic {
namespace {

constexpr std::size_t most_dimensions = 4;

/// Each pair of different ranks once, the lower first.
std::vector<Edge> distinct(std::span<const Edge> edges) {
    std::vector<Edge> result;
    for (const auto& [one, other] : edges) {
        if (one != other) {
            result.emplace_back(std::min(one, other), std::max(one, other));
        }
    }
    sort_and_unique(result);
    return result;
}

std::optional<ProcessGrid> fit(const std::vector<Edge>& edges,
                               const std::vector<std::int32_t>& sizes, std::int64_t ranks) {
    ProcessGrid grid{sizes, std::vector<bool>(sizes.size())};
    std::int64_t faces = 0;
    for (auto [one, other] : edges) {
        int differing = 0;
        for (std::size_t axis = sizes.size(); axis-- > 0;) {
            const std::int32_t size = sizes[axis];
            const std::int32_t distance = std::abs(one % size - other % size);
            if (distance > 1 && distance != size - 1) {
                return std::nullopt;
            }
            grid.periodic[axis] = grid.periodic[axis] || distance > 1;
            differing += distance > 0 ? 1 : 0;
            one /= size;
            other /= size;
        }
        faces += differing == 1 ? 1 : 0;
        grid.corners = grid.corners || differing > 1;
    }
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        faces -= grid.periodic[axis] ? ranks : ranks - ranks / sizes[axis];
    }
    return faces == 0 ? std::optional(grid) : std::nullopt;
}

/// Every way to write `rest` as a product, after the sizes so far.
void add_shapes(std::vector<std::int32_t>& sizes, std::int32_t rest,
                std::vector<std::vector<std::int32_t>>& shapes) {
    if (rest == 1) {
        shapes.push_back(sizes);
        return;
    }
    const bool is_last = sizes.size() + 1 == most_dimensions;
    for (std::int32_t size = rest; size >= (is_last ? rest : 2); --size) {
        if (rest % size == 0) {
            sizes.push_back(size);
            add_shapes(sizes, rest / size, shapes);
            sizes.pop_back();
        }
    }
}

}  // namespace

std::optional<ProcessGrid> find_grid(std::span<const Edge> all_edges) {
    std::vector<Edge> edges = distinct(all_edges);
    std::vector<std::int32_t> ranks;
    for (const auto& [one, other] : edges) {
        ranks.insert(ranks.end(), {one, other});
    }
    sort_and_unique(ranks);
    const auto position = [&](std::int32_t rank) {
        return std::lower_bound(ranks.begin(), ranks.end(), rank) - ranks.begin();
    };
    for (Edge& edge : edges) {
        edge = {position(edge.first), position(edge.second)};
    }
    std::vector<std::vector<std::int32_t>> shapes;
    std::vector<std::int32_t> sizes;
    add_shapes(sizes, static_cast<std::int32_t>(ranks.size()), shapes);

    // Of several that fit, the simplest.
    const auto complexity = [](const ProcessGrid& grid) {
        return std::pair(grid.corners, grid.sizes.size());
    };
    std::optional<ProcessGrid> best;
    for (const std::vector<std::int32_t>& shape : shapes) {
        auto grid = fit(edges, shape, std::ssize(ranks));
        if (grid && (!best || complexity(*grid) < complexity(*best))) {
            best = std::move(grid);
        }
    }
    return best;
}

std::optional<std::int32_t> find_hub(std::span<const Edge> all_edges) {
    const std::vector<Edge> edges = distinct(all_edges);
    if (edges.size() < 2) {
        return std::nullopt;
    }
    for (const std::int32_t hub : {edges.front().first, edges.front().second}) {
        if (std::all_of(edges.begin(), edges.end(), [&](const Edge& edge) {
                return edge.first == hub || edge.second == hub;
            })) {
            return hub;
        }
    }
    return std::nullopt;
}

}  // namespace mpitap::traffic
