#include "core/analysis/traffic/rank_groups.hpp"

#include <map>

#include "core/support/sorting.hpp"

namespace mpitap::traffic {

std::vector<RankGroup> groups_where(
    const index::Trace& trace, const std::function<bool(const index::ChunkEntry&)>& is_wanted) {
    std::map<std::pair<std::int32_t, std::int32_t>, RankGroup> by_ranks;
    for (const timeline::Slice& slice : timeline::slices_where(trace, is_wanted)) {
        for (const std::uint32_t number : slice.chunks) {
            const index::ChunkEntry& chunk = trace.outline().chunks[number];
            RankGroup& group = by_ranks[{chunk.first_rank, chunk.end_rank()}];
            group.first = chunk.first_rank;
            group.end = chunk.end_rank();
            group.chunks.push_back(number);
            group.events += chunk.events;
        }
    }
    std::vector<RankGroup> groups = values_of(by_ranks);
    sort_largest_first(groups, &RankGroup::events);
    return groups;
}

}  // namespace mpitap::traffic
