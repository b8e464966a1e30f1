// Levels of detail: each rank's time by category in equal bins, and again in bins four times as
// long, and so on. A viewer draws any zoom from them without reading the events.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

namespace mpitap::index {

/// Positions are in trace files, and are the order of the viewer's colours.
enum class Category : std::uint8_t {
    message,
    completion,
    collective,
    data_access,  // files and one-sided communication
    other,
    waiting,  // taken out of the five above
    unreturned,
    unrecorded,
};

inline constexpr std::size_t category_count = static_cast<std::size_t>(Category::unrecorded) + 1;

struct LevelBin {
    /// 255 is all of the bin, on all of the rank's threads.
    std::array<std::uint8_t, category_count> shares{};
    /// The bits in the nanoseconds of the longest call that began here, so that outliers survive.
    std::uint8_t longest = 0;
};

/// Where one level of some neighbouring ranks is. It is one compressed column in a `level` frame.
struct LevelEntry {
    std::uint64_t offset = 0;  // within its section
    std::uint64_t bytes = 0;
    std::uint32_t shift = 0;  // a bin is 2^shift ns, and the first begins at 0
    std::uint32_t bins = 0;
    std::int32_t first_rank = 0;
    std::int32_t ranks = 0;
};

inline constexpr std::uint32_t level_step = 2;  // in `shift`

struct DetailLevel {
    LevelEntry entry;
    std::vector<LevelBin> bins;  // by bin, then by rank

    [[nodiscard]] const LevelBin& at(std::size_t bin, std::int32_t rank) const {
        return bins[bin * entry.ranks + (rank - entry.first_rank)];
    }
};

}  // namespace mpitap::index
