#include "merge/engine/tiling.hpp"

#include <algorithm>

#include "core/support/hash.hpp"

namespace mpitap::engine {
namespace {

/// A group's ranks each keep a decoded block in memory while it is written.
constexpr std::int32_t most_group_ranks = 128;

/// However many requests are open, a slice is at most this many times as long.
constexpr std::uint64_t most_stretching = 32;

std::uint64_t records_of(const RankPlan& rank) {
    std::uint64_t records = 0;
    for (const Stream& stream : rank.streams) {
        for (const discover::Block& block : stream.blocks) {
            records += block.records;
        }
    }
    return records;
}

}  // namespace

Tiling::Tiling(const Plan& plan) {
    const Sizes& sizes = plan.sizes;
    std::uint64_t busy_ranks = 0;
    for (const RankPlan& rank : plan.ranks) {
        records_ += records_of(rank);
        busy_ranks += rank.streams.empty() ? 0 : 1;
    }
    busy_ranks = std::max<std::uint64_t>(busy_ranks, 1);
    slice_records_ = std::max({std::min(busy_ranks * sizes.chunk, sizes.slice), sizes.least_slice,
                               busy_ranks * sizes.slice_per_rank});
    rank_records_ = std::max<std::uint64_t>(slice_records_ / busy_ranks, 1);
    sample_interval_ = std::max<std::int64_t>(
        slice_records_ / std::clamp<std::uint64_t>(8 * busy_ranks, 16, 512), 1);

    const double group_records = static_cast<double>(std::max(records_, slice_records_)) *
                                 static_cast<double>(sizes.chunk) /
                                 static_cast<double>(slice_records_);
    double gathered = 0;
    for (std::int32_t rank = 0; rank < std::ssize(plan.ranks); ++rank) {
        const auto own = static_cast<double>(records_of(plan.ranks[rank]));
        if (rank == 0 || (gathered > 0 && gathered + own / 2 > group_records) ||
            rank - groups_.back().first == most_group_ranks) {
            groups_.push_back({rank, rank});
            gathered = 0;
        }
        gathered += own;
        ++groups_.back().end;
        group_of_.push_back(groups_.size() - 1);
    }
}

std::int64_t Tiling::first_sample(std::int32_t rank) const {
    return 1 + static_cast<std::int64_t>(IntegerHash{}(rank + 1) % sample_interval_);
}

std::uint32_t Tiling::sample_weight(std::size_t open_requests) const {
    const std::uint64_t stretching =
        std::min(1 + 4 * open_requests / rank_records_, most_stretching);
    return std::max<std::uint64_t>(sample_interval_ / stretching, 1);
}

std::vector<std::int64_t> Tiling::cut_slices(std::vector<TimeSample> samples) const {
    std::sort(samples.begin(), samples.end(), [](const TimeSample& one, const TimeSample& other) {
        return std::pair(one.time, one.records) < std::pair(other.time, other.records);
    });
    std::vector<std::int64_t> starts{0};
    std::uint64_t gathered = 0;
    for (const TimeSample& sample : samples) {
        if (gathered >= slice_records_ && sample.time > starts.back()) {
            starts.push_back(sample.time);
            gathered = 0;
        }
        gathered += sample.records;
    }
    return starts;
}

}  // namespace mpitap::engine
