#include "core/matching/hoarding.hpp"

#include <algorithm>
#include <utility>

namespace mpitap::matching {
namespace {

/// However wide the job, a rank may use this part of the capacity: it may really have that many
/// messages in flight.
constexpr std::size_t least_share = 256;
/// What waits for a paused rank is seldom matched, so it uses up a share faster.
constexpr std::size_t paused_weight = 64;

struct Hoard {
    std::vector<std::pair<std::uint64_t, Tracked*>> by_order;
    std::size_t weight = 0;
};

}  // namespace

std::vector<Tracked*> find_hoarded(Ledger& ledger, const Visibility& visibility, std::size_t ranks,
                                   std::size_t capacity) {
    bool any_paused = false;
    for (std::int32_t rank = 0; std::cmp_less(rank, ranks); ++rank) {
        any_paused = any_paused || visibility.is_paused(rank);
    }
    std::vector<Hoard> hoards(ranks);
    for (Tracked* op : ledger.unfinished()) {
        if (!op->evicted) {
            Hoard& hoard = hoards[op->rank];
            hoard.by_order.emplace_back(op->order, op);
            const bool paused =
                op->side == Side::collective ? any_paused : visibility.is_paused(op->peer);
            hoard.weight += paused ? paused_weight : 1;
        }
    }
    const std::size_t share = capacity / std::min(2 * ranks, least_share);
    std::vector<Tracked*> hoarded;
    for (Hoard& hoard : hoards) {
        if (hoard.weight > share) {
            std::sort(hoard.by_order.begin(), hoard.by_order.end());
            const std::size_t kept = hoard.by_order.size() / 4;
            for (std::size_t index = kept; index + kept < hoard.by_order.size(); ++index) {
                hoarded.push_back(hoard.by_order[index].second);
            }
        }
    }
    return hoarded;
}

}  // namespace mpitap::matching
