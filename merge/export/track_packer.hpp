#pragma once

#include <cstdint>
#include <map>

namespace mpitap::exports {

/// Gives each interval a track, from 0, in which it overlaps no other. Intervals that come in order
/// of start or of end use the fewest tracks.
class TrackPacker {
public:
    std::uint32_t place(std::int64_t start, std::int64_t end) {
        const auto busy = tracks_.upper_bound(start);
        if (busy == tracks_.begin()) {
            return tracks_.emplace(end, size())->second;
        }
        auto track = tracks_.extract(std::prev(busy));
        track.key() = end;
        return tracks_.insert(tracks_.end(), std::move(track))->second;
    }

    [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(tracks_.size()); }

private:
    std::multimap<std::int64_t, std::uint32_t> tracks_;  // by the time from which each is free
};

}  // namespace mpitap::exports
