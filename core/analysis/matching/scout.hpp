// In a wide job nothing that an event touches is still in the cache, and each pointer waits for the
// one before it. Following those of many events side by side lets their misses overlap.
#pragma once

#include <span>
#include <vector>

#include "core/analysis/matching/channels.hpp"
#include "core/analysis/matching/requests.hpp"

namespace mpitap::matching {

class Scout {
public:
    /// Events to explore at once.
    static constexpr std::size_t reach = 32;

    /// Changes nothing but the cache. `requests` is by rank.
    void explore(std::span<const Event> events, std::span<const Requests> requests,
                 const Channels& channels);

private:
    std::vector<const Tracked*> operations_;
    std::vector<const Channel*> channels_;
};

}  // namespace mpitap::matching
