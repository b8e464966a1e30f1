#include "core/analysis/traffic/topology.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace mpitap::traffic {
namespace {

/// How many events before a window are searched. Topologies are mostly made at the start.
constexpr std::uint64_t least_searched = 1U << 20U;
constexpr std::uint64_t searched_per_rank = 256;

using RankAndComm = std::pair<std::int32_t, std::uint32_t>;
using Neighbours = std::map<RankAndComm, std::vector<std::int32_t>>;

class NeighbourFinder final : public timeline::Listener {
public:
    explicit NeighbourFinder(const std::set<RankAndComm>& wanted) : wanted_(wanted) {}

    [[nodiscard]] bool needs_links() const override { return false; }
    [[nodiscard]] bool needs_all_ranks() const override { return true; }

    void on_step(const timeline::Step& step) override {
        if (!info(step.call.call).creates_from_parent()) {
            return;
        }
        for (const Record& part : step.event.parts()) {
            if (const RankAndComm key{step.event.rank, part.comm}; wanted_.contains(key)) {
                std::vector<std::int32_t>& neighbours = found[key];
                if (part.part == Part::partner_out && part.peer >= 0) {
                    neighbours.push_back(part.peer);
                }
            }
        }
    }

    Neighbours found;

private:
    const std::set<RankAndComm>& wanted_;
};

Neighbours find_neighbours(const index::Trace& trace, const timeline::Scope& scope,
                           const std::set<RankAndComm>& wanted) {
    const std::size_t first = trace.outline().slice_at(scope.window().from_ns);
    const std::size_t last = trace.outline().slice_at(scope.window().to_ns);
    const std::uint64_t most =
        std::max(least_searched, searched_per_rank * trace.job().ranks.size());
    std::uint64_t searched = 0;
    const std::vector<RankGroup> groups = groups_where(trace, [&](const index::ChunkEntry& chunk) {
        return chunk.has_loose_ends != 0 && chunk.slice <= last &&
               (chunk.slice >= first || std::exchange(searched, searched + chunk.events) < most);
    });
    Neighbours all;
    deal_groups(
        trace, "", groups,
        [&](const RankGroup& group) {
            NeighbourFinder finder(wanted);
            timeline::SliceReader(trace, scope, {&finder}).read({.chunks = group.chunks});
            return std::move(finder.found);
        },
        [&](const RankGroup& /*group*/, Neighbours found) { all.merge(found); });
    return all;
}

}  // namespace

std::int64_t name_neighbours(const index::Trace& trace, const timeline::Scope& scope,
                             std::span<RankSurvey> ranks) {
    const auto each_site = [&](const auto& visit) {
        for (std::int32_t rank = 0; rank < std::ssize(ranks); ++rank) {
            for (RegularSite& site : ranks[rank].sites) {
                if (info(site.marker.call).is_neighborhood()) {
                    visit(rank, site.partners);
                }
            }
        }
    };
    std::set<RankAndComm> wanted;
    each_site([&](std::int32_t rank, const std::vector<std::int32_t>& comms) {
        for (const std::int32_t comm : comms) {
            wanted.emplace(rank, comm);
        }
    });
    const Neighbours neighbours =
        wanted.empty() ? Neighbours() : find_neighbours(trace, scope, wanted);
    std::set<std::int32_t> lacking;
    each_site([&](std::int32_t rank, std::vector<std::int32_t>& partners) {
        for (const std::int32_t comm : std::exchange(partners, {})) {
            if (const auto found = neighbours.find({rank, comm}); found != neighbours.end()) {
                partners.insert(partners.end(), found->second.begin(), found->second.end());
            } else {
                lacking.insert(rank);
            }
        }
    });
    return std::ssize(lacking);
}

}  // namespace mpitap::traffic
