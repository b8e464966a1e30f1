#include "core/analysis/regions/region_profile.hpp"

#include <algorithm>

#include "core/support/text.hpp"

namespace mpitap::regions {
namespace {

template <typename Value>
using ByKey = tsl::robin_map<std::uint64_t, Value, IntegerHash>;

class TreeBuilder {
public:
    TreeBuilder(const Trace& trace, const Selection& selection, timeline::MisnamedEnds misnamed)
        : job_(trace.job()), selection_(selection), timer_(job_, selection, std::move(misnamed)) {
        timer_.run(trace, [&](const TimedRegion& timed) { add(timed); });
    }

    [[nodiscard]] const timeline::MisnamedEnds& misnamed_ends() const {
        return timer_.stacks().misnamed_ends();
    }

    RegionTree finish() {
        std::vector<RegionProfile> regions(timer_.stacks().size());
        add_counters(regions);
        add_work_to_parents();
        for (RegionOnRank& tally : tallies_) {
            add_rank(tally, regions[tally.region]);
        }
        RegionTree tree{{}, std::move(tallies_), timer_.notices()};
        const std::vector<std::size_t> positions = arrange(regions, tree.regions);
        for (RegionOnRank& tally : tree.on_ranks) {
            tally.region = positions[tally.region];
        }
        std::sort(tree.on_ranks.begin(), tree.on_ranks.end(), [](const auto& a, const auto& b) {
            return std::pair(a.rank, a.region) < std::pair(b.rank, b.region);
        });
        return tree;
    }

private:
    void add(const TimedRegion& timed) {
        const timeline::RegionId region = timed.instance.region;
        const auto [place, is_new] =
            tally_of_.try_emplace(pair_key(timed.rank, region), tallies_.size());
        if (is_new) {
            tallies_.emplace_back().rank = timed.rank;
            tallies_.back().region = region;
        }
        const std::uint32_t index = place->second;
        RegionOnRank& tally = tallies_[index];
        tally.cycles.add(timed.time_ns);
        tally.cycles.exclusive_ns -= timed.children_ns;
        tally.mpi_ns += timed.mpi_ns;
        tally.paused_ns += timed.paused_ns;
        const bool threaded = job_.ranks[timed.rank].threads > 1;
        tally.rate_ns = std::max(
            tally.rate_ns, threaded ? thread_ns_[pair_key(index, timed.thread)] += timed.time_ns
                                    : tally.cycles.total_ns);
        for (const NamedValue& value : timed.values) {
            if (!value.is_parameter) {
                counters_[pair_key(index, value.name)] += value.value;
            }
        }
    }

    RegionOnRank* parent_of(const RegionOnRank& tally) {
        const auto place =
            tally_of_.find(pair_key(tally.rank, timer_.stacks().parent(tally.region)));
        return place == tally_of_.end() ? nullptr : &tallies_[place->second];
    }

    void add_counters(std::vector<RegionProfile>& regions) {
        for (const auto& [key, amount] : counters_) {
            RegionOnRank& tally = tallies_[key >> 32U];
            const auto name = static_cast<std::int32_t>(key);
            regions[tally.region].counters[name].add(tally.rank, amount);
            tally.work += Work::of(job_.names[name], amount);
        }
    }

    void add_work_to_parents() {
        std::vector<RegionOnRank*> inner_first;
        inner_first.reserve(tallies_.size());
        for (RegionOnRank& tally : tallies_) {
            inner_first.push_back(&tally);
        }
        std::sort(inner_first.begin(), inner_first.end(),
                  [](const auto* a, const auto* b) { return a->region > b->region; });
        for (const RegionOnRank* tally : inner_first) {
            if (RegionOnRank* parent = parent_of(*tally)) {
                parent->work += tally->work;
            }
        }
    }

    void add_rank(RegionOnRank& tally, RegionProfile& region) {
        if (const RegionOnRank* parent = parent_of(tally)) {
            tally.parent_ns = parent->cycles.total_ns;
        } else if (timer_.stacks().depth(tally.region) == 1) {
            tally.parent_ns = timer_.recorded_ns(tally.rank);
        }
        region.statistics.add(tally.rank, tally.cycles);
        region.mpi_ns += tally.mpi_ns;
        region.paused_ns += tally.paused_ns;
        region.rate_ns = std::max(region.rate_ns, tally.rate_ns);
        region.work += tally.work;
    }

    [[nodiscard]] std::int64_t time_of_all_ranks() const {
        std::int64_t time_ns = 0;
        for (std::int32_t rank = 0; rank < std::ssize(job_.ranks); ++rank) {
            const bool counts = selection_.has_rank(rank) && job_.ranks[rank].selected;
            time_ns += counts ? timer_.recorded_ns(rank) : 0;
        }
        return time_ns;
    }

    /// Moves the regions that were entered into the order of the tree. Returns their positions.
    std::vector<std::size_t> arrange(std::vector<RegionProfile>& regions,
                                     std::vector<RegionProfile>& ordered) const {
        const timeline::RegionStacks& stacks = timer_.stacks();
        const auto time_of = [&](timeline::RegionId id) {
            return regions[id].statistics.total_ns.total();
        };
        const auto entered = [&](timeline::RegionId id) {
            return regions[id].statistics.cycles.ranks() > 0;
        };
        const std::int64_t job_ns = time_of_all_ranks();
        std::vector<std::vector<timeline::RegionId>> children(regions.size());
        for (timeline::RegionId id = 1; id < regions.size(); ++id) {
            const timeline::RegionId parent = stacks.parent(id);
            if (entered(id)) {
                regions[id].path = stacks.path(id);
                regions[id].name = stacks.name(id);
                regions[id].depth = entered(parent) ? regions[parent].depth + 1 : 0;
                regions[id].parent_ns =
                    parent == timeline::no_region ? job_ns : rounded(time_of(parent));
                children[entered(parent) ? parent : timeline::no_region].push_back(id);
            }
        }
        std::vector<std::size_t> positions(regions.size());
        for (std::vector<timeline::RegionId> pending{timeline::no_region}; !pending.empty();) {
            const timeline::RegionId id = pending.back();
            pending.pop_back();
            std::stable_sort(children[id].begin(), children[id].end(),
                             [&](timeline::RegionId a, timeline::RegionId b) {
                                 return time_of(a) > time_of(b);
                             });
            pending.insert(pending.end(), children[id].rbegin(), children[id].rend());
            if (id != timeline::no_region) {
                positions[id] = ordered.size();
                ordered.push_back(std::move(regions[id]));
            }
        }
        return positions;
    }

    const Job& job_;
    const Selection& selection_;
    RegionTimer timer_;
    std::vector<RegionOnRank> tallies_;
    ByKey<std::uint32_t> tally_of_;  // by rank and region
    ByKey<std::int64_t> thread_ns_;  // by tally and thread
    ByKey<double> counters_;         // by tally and name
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

RegionTree region_tree(const Trace& trace, const Selection& selection) {
    TreeBuilder first(trace, selection, {});
    if (first.misnamed_ends().empty()) {
        return first.finish();
    }
    return TreeBuilder(trace, selection, first.misnamed_ends()).finish();
}

}  // namespace mpitap::regions
