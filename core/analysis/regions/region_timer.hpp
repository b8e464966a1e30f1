// Sums the instances of each region on each rank, as far as they lie in the window.
#pragma once

#include <map>
#include <vector>

#include "core/analysis/analysis.hpp"
#include "core/analysis/regions/clock_readings.hpp"
#include "core/analysis/regions/counter_sum.hpp"
#include "core/analysis/regions/misuse.hpp"
#include "core/tables/statistics.hpp"

namespace mpitap::regions {

/// One region on one rank. Times leave out pauses and the thread's flushes.
struct Tally {
    Cycles cycles;            // its `exclusive_ns` still includes the regions inside
    std::int64_t mpi_ns = 0;  // in those too
    std::int64_t paused_ns = 0;
    std::map<std::uint32_t, std::int64_t> thread_ns;  // if the rank has several
    std::map<std::int32_t, CounterSum> counters;      // its own, by name

    auto fields() { return std::tie(cycles, mpi_ns, paused_ns, thread_ns, counters); }
};

using Tallies = std::map<index::RegionId, Tally>;

/// An instance that reaches past an end of the window. Its counters are already in its tally.
struct CutInstance {
    std::int32_t rank = 0;
    std::uint32_t thread = 0;
    index::RegionId region = index::no_region;
    Window whole;
    index::Clocks at_begin;
    index::Clocks at_end;
};

struct RegionSums {
    struct CutInstances : std::vector<CutInstance> {
        void merge(const CutInstances& more) { insert(end(), more.begin(), more.end()); }
    };

    std::vector<Tallies> ranks;
    CutInstances cut;
    ClockReadings at_from;
    ClockReadings at_to;
    IgnoredValues ignored;

    auto fields() { return std::tie(ranks, cut, at_from, at_to, ignored); }
};

/// It must be analysed alone, so that it is shown only the selected ranks.
class RegionTimer final : public analysis::Summing<RegionSums> {
public:
    RegionTimer(const index::Trace& trace, const timeline::Scope& scope);

    std::unique_ptr<Analysis> clone() override {
        return std::make_unique<RegionTimer>(trace_, scope_);
    }
    [[nodiscard]] bool needs_links() const override { return false; }
    void begin_rank(const timeline::RankTimeline& rank) override;
    void on_step(const timeline::Step& step) override;
    void on_region(const timeline::RegionInstance& instance) override;
    void finish(const analysis::MatchCounts& counts) override;

    // After finish().
    [[nodiscard]] const Tallies& tallies_of(std::int32_t rank) const { return sums_.ranks[rank]; }
    /// The rank's time within the window, up to its last sign of life and without its pauses.
    [[nodiscard]] std::int64_t recorded_ns(std::int32_t rank) const;
    [[nodiscard]] std::vector<std::string> notices() const {
        return sums_.ignored.notices(trace_, scope_);
    }

private:
    void add_time(Tally& tally, std::int32_t rank, std::uint32_t thread,
                  std::int64_t time_ns) const;

    const index::Trace& trace_;
    const timeline::Scope& scope_;
    Window window_;
    std::int32_t rank_ = 0;
};

}  // namespace mpitap::regions
