#include "core/analysis/regions/region_profile.hpp"

#include <algorithm>

#include "core/analysis/regions/region_timer.hpp"
#include "core/support/text.hpp"

namespace mpitap::regions {
namespace {

using index::no_region;
using index::RegionId;

class TreeBuilder {
public:
    TreeBuilder(const index::Trace& trace, const timeline::Scope& scope, const RegionTimer& timer)
        : trace_(trace),
          job_(trace.job()),
          nodes_(trace.outline().regions),
          scope_(scope),
          timer_(timer),
          regions_(nodes_.size()) {}

    RegionTree build() {
        for (std::int32_t rank = 0; rank < std::ssize(job_.ranks); ++rank) {
            add_rank(rank);
        }
        RegionTree tree{{}, std::move(on_ranks_), timer_.notices()};
        const std::vector<std::size_t> positions = arrange(tree.regions);
        for (RegionOnRank& row : tree.on_ranks) {
            row.region = positions[row.region];
        }
        std::sort(tree.on_ranks.begin(), tree.on_ranks.end(), [](const auto& a, const auto& b) {
            return std::pair(a.rank, a.region) < std::pair(b.rank, b.region);
        });
        return tree;
    }

private:
    RegionOnRank row_of(std::int32_t rank, RegionId region, const Tally& tally) {
        RegionOnRank row{rank, region, tally.cycles, tally.mpi_ns, tally.paused_ns, 0, 0, {}};
        row.rate_ns = tally.thread_ns.empty() ? tally.cycles.total_ns : 0;
        for (const auto& [thread, time_ns] : tally.thread_ns) {
            row.rate_ns = std::max(row.rate_ns, time_ns);
        }
        for (const auto& [name, sum] : tally.counters) {
            const auto amount = static_cast<double>(sum.value());
            regions_[region].counters[name].add(rank, amount);
            row.work += Work::of(job_.names[name], amount);
        }
        return row;
    }

    void add_rank(std::int32_t rank) {
        const std::size_t first = on_ranks_.size();
        for (const auto& [region, tally] : timer_.tallies_of(rank)) {
            on_ranks_.push_back(row_of(rank, region, tally));
        }
        // Backwards, so that a region comes after those inside it.
        const std::span<RegionOnRank> rows = std::span(on_ranks_).subspan(first);
        for (auto row = rows.rbegin(); row != rows.rend(); ++row) {
            const RegionId around = nodes_[row->region].parent;
            const auto parent = std::partition_point(
                rows.begin(), rows.end(), [&](const auto& other) { return other.region < around; });
            if (around == no_region) {
                row->parent_ns = timer_.recorded_ns(rank);
            } else if (parent->region == around) {
                row->parent_ns = parent->cycles.total_ns;
                parent->cycles.exclusive_ns -=
                    std::min(row->cycles.total_ns, parent->cycles.exclusive_ns);
                parent->work += row->work;
            }
            RegionProfile& region = regions_[row->region];
            region.statistics.add(rank, row->cycles);
            region.mpi_ns += row->mpi_ns;
            region.paused_ns += row->paused_ns;
            region.rate_ns = std::max(region.rate_ns, row->rate_ns);
            region.work += row->work;
        }
    }

    [[nodiscard]] std::int64_t time_of_all_ranks() const {
        std::int64_t time_ns = 0;
        for (std::int32_t rank = 0; rank < std::ssize(job_.ranks); ++rank) {
            const bool counts = scope_.has_rank(rank) && job_.ranks[rank].selected;
            time_ns += counts ? timer_.recorded_ns(rank) : 0;
        }
        return time_ns;
    }

    /// Moves the regions that were entered into the order of the tree. Returns their positions.
    std::vector<std::size_t> arrange(std::vector<RegionProfile>& ordered) {
        const auto time_of = [&](RegionId id) { return regions_[id].statistics.total_ns.total(); };
        const auto entered = [&](RegionId id) {
            return regions_[id].statistics.cycles.ranks() > 0;
        };
        const std::int64_t job_ns = time_of_all_ranks();
        std::vector<std::vector<RegionId>> children(regions_.size());
        for (std::size_t number = 1; number < regions_.size(); ++number) {
            const auto id = static_cast<RegionId>(number);
            const RegionId parent = nodes_[id].parent;
            if (entered(id)) {
                regions_[id].path = trace_.region_path(id);
                regions_[id].name = job_.names[nodes_[id].name];
                regions_[id].depth = entered(parent) ? regions_[parent].depth + 1 : 0;
                regions_[id].parent_ns = parent == no_region ? job_ns : rounded(time_of(parent));
                children[entered(parent) ? parent : no_region].push_back(id);
            }
        }
        std::vector<std::size_t> positions(regions_.size());
        for (std::vector<RegionId> pending{no_region}; !pending.empty();) {
            const RegionId id = pending.back();
            pending.pop_back();
            std::stable_sort(children[id].begin(), children[id].end(),
                             [&](RegionId a, RegionId b) { return time_of(a) > time_of(b); });
            pending.insert(pending.end(), children[id].rbegin(), children[id].rend());
            if (id != no_region) {
                positions[id] = ordered.size();
                ordered.push_back(std::move(regions_[id]));
            }
        }
        return positions;
    }

    const index::Trace& trace_;
    const Job& job_;
    const index::RegionNodes& nodes_;
    const timeline::Scope& scope_;
    const RegionTimer& timer_;
    std::vector<RegionProfile> regions_;  // by id
    std::vector<RegionOnRank> on_ranks_;
};

}  // namespace

Work Work::of(const std::string& counter, double amount) {
    const std::string meaning = normalized(counter);
    return {meaning == "flops" ? amount : 0, meaning == "bytes" ? amount : 0,
            meaning == "points" ? amount : 0};
}

Work& Work::operator+=(const Work& other) {
    flops += other.flops;
    bytes += other.bytes;
    points += other.points;
    return *this;
}

RegionTree region_tree(const index::Trace& trace, const Selection& selection) {
    const timeline::Scope scope(trace, selection);
    RegionTimer timer(trace, scope);
    const bool has_sums = has_annotations(trace) && analysis::analyse(trace, scope, timer);
    return has_sums ? TreeBuilder(trace, scope, timer).build() : RegionTree();
}

}  // namespace mpitap::regions
