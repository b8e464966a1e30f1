// Makes a group's levels of detail; see core/index/levels.hpp.
#pragma once

#include <functional>
#include <string_view>

#include "core/timeline/occupancy.hpp"
#include "merge/engine/tiling.hpp"

namespace mpitap::engine {

class FinestLevel {
public:
    FinestLevel(const Job& job, RankGroup group);

    /// An empty one, with a row for each rank.
    [[nodiscard]] timeline::Occupancy occupancy() const;

    /// Visits it and each coarser level, down to a few bins.
    void encode(const timeline::Occupancy& occupancy,
                const std::function<void(index::LevelEntry, std::string_view frame)>& visit) const;

private:
    const Job& job_;
    index::LevelEntry entry_;
};

}  // namespace mpitap::engine
