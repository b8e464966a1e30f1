#include "merge/engine/levels.hpp"

#include <bit>
#include <cmath>

#include "core/storage/codec.hpp"
#include "core/storage/sections.hpp"

namespace mpitap::engine {
namespace {

/// Below this many events in a bin, a viewer may as well read them.
constexpr std::uint64_t events_per_bin = 64;
constexpr std::uint64_t most_bins_of_rank = 1U << 16U;
constexpr std::uint64_t most_bins_of_group = 1U << 17U;

}  // namespace

FinestLevel::FinestLevel(const Job& job, RankGroup group) : job_(job) {
    entry_.first_rank = group.first;
    entry_.ranks = group.end - group.first;
    std::uint64_t events = 0;
    for (std::int32_t rank = group.first; rank < group.end; ++rank) {
        events += job.ranks[rank].events;
    }
    const std::uint64_t bins = std::clamp<std::uint64_t>(
        std::min(events / events_per_bin, most_bins_of_group) / entry_.ranks, 2, most_bins_of_rank);
    const auto duration_ns =
        static_cast<std::uint64_t>(std::min(job.duration_ns, limits::latest_ns - 1));
    entry_.shift = std::bit_width(duration_ns / bins);
    entry_.bins = (duration_ns >> entry_.shift) + 1;
}

timeline::Occupancy FinestLevel::occupancy() const {
    return {{0, std::int64_t{entry_.bins} << entry_.shift},
            entry_.bins,
            static_cast<std::uint32_t>(entry_.ranks)};
}

void FinestLevel::encode(
    const timeline::Occupancy& occupancy,
    const std::function<void(index::LevelEntry, std::string_view)>& visit) const {
    const auto ranks = static_cast<std::uint32_t>(entry_.ranks);
    std::vector<timeline::Occupancy::Bin> coarser;
    storage::Encoder encoder;
    for (index::LevelEntry entry = entry_;; entry.shift += index::level_step) {
        const std::uint32_t coarser_bins = ((entry.bins - 1) >> index::level_step) + 1;
        const std::vector<timeline::Occupancy::Bin> sums = std::exchange(
            coarser, std::vector<timeline::Occupancy::Bin>(std::size_t{coarser_bins} * ranks));
        const double bin_ns = std::ldexp(1.0, static_cast<int>(entry.shift));
        std::vector<index::LevelBin> bins(std::size_t{entry.bins} * ranks);
        for (std::uint32_t place = 0; place < bins.size(); ++place) {
            const std::uint32_t bin = place / ranks;
            const std::uint32_t row = place % ranks;
            const timeline::Occupancy::Bin sum =
                sums.empty() ? occupancy.at(bin, row) : sums[place];
            const std::uint32_t threads = std::max(job_.ranks[entry.first_rank + row].threads, 1U);
            for (std::size_t category = 0; category < index::category_count; ++category) {
                bins[place].shares[category] = sum.share(category, bin_ns * threads);
            }
            if (!job_.ranks[entry.first_rank + row].present) {
                bins[place].shares[static_cast<std::size_t>(index::Category::unrecorded)] = 255;
            }
            bins[place].longest = std::bit_width(static_cast<std::uint64_t>(sum.longest_ns));
            coarser[(bin >> index::level_step) * ranks + row].add(sum);
        }
        std::string payload;
        std::string frame;
        encoder.append_column(payload, storage::array_bytes(bins), storage::Column::repetitive);
        storage::append_frame(frame, storage::FrameType::level, payload);
        entry.bytes = frame.size();
        visit(entry, frame);
        if (entry.bins <= 1U << index::level_step) {
            return;
        }
        entry.bins = coarser_bins;
    }
}

}  // namespace mpitap::engine
