#pragma once

#include <cstdint>
#include <map>

namespace mpitap::exports {

/// Gives each interval a lane, from 0, in which it overlaps no other. Intervals that come in order
/// of start or of end use the fewest lanes.
class LanePacker {
public:
    std::uint32_t place(std::int64_t start, std::int64_t end) {
        const auto busy = lanes_.upper_bound(start);
        if (busy == lanes_.begin()) {
            return lanes_.emplace(end, size())->second;
        }
        auto lane = lanes_.extract(std::prev(busy));
        lane.key() = end;
        return lanes_.insert(lanes_.end(), std::move(lane))->second;
    }

    [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(lanes_.size()); }

private:
    std::multimap<std::int64_t, std::uint32_t> lanes_;  // by the time from which each is free
};

}  // namespace mpitap::exports
