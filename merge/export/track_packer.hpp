#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace mpitap::exports {

/// Gives each interval a track, from 0, in which it overlaps no other. Intervals that come in order
/// of start or of end use the fewest tracks.
class TrackPacker {
public:
    std::uint32_t place(std::int64_t start, std::int64_t end) {
        const auto busy = std::partition_point(tracks_.begin(), tracks_.end(),
                                               [&](const Use& use) { return use.until <= start; });
        const auto later = std::partition_point(busy, tracks_.end(),
                                                [&](const Use& use) { return use.until < end; });
        if (busy == tracks_.begin()) {
            return tracks_.insert(later, {end, size()})->track;
        }
        const std::uint32_t track = std::prev(busy)->track;
        *std::move(busy, later, std::prev(busy)) = {end, track};
        return track;
    }

    [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(tracks_.size()); }

private:
    struct Use {
        std::int64_t until = 0;
        std::uint32_t track = 0;
    };

    std::vector<Use> tracks_;  // by the time from which each is free
};

}  // namespace mpitap::exports
