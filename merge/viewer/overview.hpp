// The whole timeline in a fixed size: each lane's time by category in equal bins, and since means
// hide outliers, the longest call of each coarser cell as it was.
#pragma once

#include "core/analysis/analysis.hpp"
#include "merge/viewer/scene.hpp"

namespace mpitap::viewer {

struct OverviewSums {
    static constexpr std::size_t most_regions = 20'000;

    struct Longest {
        std::int64_t weight = -1;
        std::int64_t start_ns = 0;
        std::int32_t rank = 0;
        std::uint32_t thread = 0;

        /// Of equal ones, the earliest wins.
        [[nodiscard]] bool beats(const Longest& other) const {
            return weight != other.weight ? weight > other.weight
                                          : std::tie(start_ns, rank, thread) <
                                                std::tie(other.start_ns, other.rank, other.thread);
        }
    };

    timeline::Occupancy occupancy;
    std::vector<Longest> by_site;
    std::vector<Longest> by_cell;  // apart from their marks, to stay in the cache
    std::vector<CallMark> calls;
    FirstMarks<RegionMark, most_regions> regions;
    std::uint64_t records = 0;
    std::int64_t first_init_ns = never;
    std::int64_t last_finalize_ns = 0;

    void merge(const OverviewSums& other);
    auto fields() {
        return std::tie(occupancy, by_site, by_cell, calls, regions, records, first_init_ns,
                        last_finalize_ns);
    }
};

class Overview final : public analysis::Summing<OverviewSums> {
public:
    explicit Overview(const Axes& axes);

    std::unique_ptr<Analysis> clone() override;
    void begin_rank(const timeline::RankTimeline& rank) override;
    void on_step(const timeline::Step& step) override;
    void on_region(const timeline::RegionInstance& instance) override;
    void end_rank(const timeline::RankTimeline& rank, std::span<const index::NextCall>) override;
    TaskResult end_slice() override;
    void finish(const analysis::MatchCounts& counts) override;

    // After finish().
    [[nodiscard]] const timeline::Occupancy& occupancy() const { return sums_.occupancy; }
    /// One byte for each lane, bin and category, in that order, with 255 for all of a bin.
    [[nodiscard]] std::string shares() const;
    /// Of the selected events.
    [[nodiscard]] std::uint64_t records() const { return sums_.records; }
    /// From the first rank out of init to the last one into finalize.
    [[nodiscard]] Window working_time() const;
    /// Gives a finding the moment of the longest call at its site, or else of all. Its rank, if it
    /// has none, becomes that call's.
    void point_at_longest_call(Finding& finding) const;
    /// The longest calls and regions.
    [[nodiscard]] Marks outliers() const;

private:
    void add_call(const timeline::Step& step);

    const Axes& axes_;
    std::uint32_t bins_;
    std::int64_t columns_;  // of cells
    double columns_per_ns_;
    Blanks blanks_;

    // Of a clone. The bins are large, so it hands them over after each slice.
    Overview* original_ = nullptr;
    std::int32_t rank_ = absent;  // if it is selected
};

}  // namespace mpitap::viewer
