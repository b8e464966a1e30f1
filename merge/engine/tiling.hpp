// How a job is cut into chunks: its ranks into groups, and its time into slices. Both depend only
// on the input, so it does not matter who writes which chunk.
#pragma once

#include <cstdint>
#include <vector>

#include "merge/engine/plan.hpp"

namespace mpitap::engine {

/// Neighbouring ranks.
struct RankGroup {
    std::int32_t first = 0;
    std::int32_t end = 0;
};

/// Stands for `records` of a rank at about this time.
struct TimeSample {
    std::int64_t time = 0;  // in ticks, until slices are cut
    std::int32_t rank = 0;
    std::uint32_t records = 0;
};

class Tiling {
public:
    explicit Tiling(const Plan& plan);

    [[nodiscard]] std::uint64_t records() const { return records_; }
    [[nodiscard]] const std::vector<RankGroup>& groups() const { return groups_; }
    [[nodiscard]] std::uint32_t group_of(std::int32_t rank) const { return group_of_[rank]; }

    /// A rank is sampled after so many records, and the first time after a part of that.
    [[nodiscard]] std::int64_t sample_interval() const { return sample_interval_; }
    [[nodiscard]] std::int64_t first_sample(std::int32_t rank) const;
    /// Open requests are stored again with every slice, so while there are many, slices are longer.
    [[nodiscard]] std::uint32_t sample_weight(std::size_t open_requests) const;

    /// The starts of the slices.
    [[nodiscard]] std::vector<std::int64_t> cut_slices(std::vector<TimeSample> samples) const;

private:
    std::uint64_t records_ = 0;
    std::uint64_t slice_records_ = 0;
    std::uint64_t rank_records_ = 0;  // in a slice
    std::int64_t sample_interval_ = 0;
    std::vector<RankGroup> groups_;
    std::vector<std::uint32_t> group_of_;
};

}  // namespace mpitap::engine
