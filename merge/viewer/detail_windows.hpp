// Which parts of the timeline are in the page call by call.
#pragma once

#include "core/tables/table.hpp"
#include "merge/viewer/scene.hpp"

namespace mpitap::viewer {

/// Up to this many selected records, the whole timeline is in detail.
inline constexpr std::uint64_t most_records_in_full = 120'000;

struct DetailWindow {
    Window window;
    std::uint32_t first_lane = 0;
    std::uint32_t last_lane = 0;

    [[nodiscard]] bool has_lane(std::uint32_t lane) const {
        return lane >= first_lane && lane <= last_lane;
    }
    [[nodiscard]] bool has(std::uint32_t lane, Window time) const {
        return window.overlaps(time) && has_lane(lane);
    }

    /// Those that show something in it.
    [[nodiscard]] std::vector<timeline::Slice> slices(const Axes& axes) const;
};

/// One around each finding, and one at `typical_ns`, that together fit in the page.
std::vector<DetailWindow> choose_detail_windows(const Axes& axes,
                                                const std::vector<Finding>& findings,
                                                std::int64_t typical_ns);

}  // namespace mpitap::viewer
