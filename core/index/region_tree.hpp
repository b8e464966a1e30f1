#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/model/job.hpp"
#include "core/support/hash.hpp"

namespace mpitap::index {

/// A path of nested regions, the same on all ranks. A parent's is smaller than its children's.
using RegionId = std::uint16_t;
inline constexpr RegionId no_region = 0;

/// Regions past these limits count as part of the region around them.
inline constexpr std::size_t deepest_region = 64;
inline constexpr std::size_t most_regions = (1U << 16U) - 1;

struct RegionNode {
    std::int32_t name = absent;
    RegionId parent = no_region;
    std::uint16_t depth = 0;
};

/// Of a job's regions, with `no_region` at the root.
using RegionNodes = std::vector<RegionNode>;

/// Names joined by "/"; empty for `no_region`.
std::string path_of(RegionId region, const RegionNodes& nodes, const Job& job);

class RegionTree {
public:
    /// `no_region` if it is not there.
    [[nodiscard]] RegionId find(RegionId parent, std::int32_t name) const {
        const auto found = children_.find(pair_key(parent, name));
        return found != children_.end() ? found->second : no_region;
    }

    /// `no_region` past the limits.
    RegionId add(RegionId parent, std::int32_t name);
    /// All the paths of another tree.
    void add(const RegionNodes& others);

    [[nodiscard]] const RegionNodes& nodes() const { return nodes_; }

private:
    RegionNodes nodes_{1};
    tsl::robin_map<std::uint64_t, RegionId, IntegerHash> children_;
};

}  // namespace mpitap::index
