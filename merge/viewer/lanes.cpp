#include "merge/viewer/lanes.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mpitap::viewer {

Lanes::Lanes(const Job& job, const Selection& selection) : ranks_(job.ranks.size()) {
    std::vector<std::int32_t> selected;
    for (std::int32_t rank = 0; rank < std::ssize(job.ranks); ++rank) {
        if (selection.has_rank(rank)) {
            selected.push_back(rank);
        }
    }
    const auto threads_of = [&](std::int32_t rank) {
        return std::max(1U, job.ranks[rank].threads);
    };
    if (selected.size() <= most) {
        for (const std::int32_t rank : selected) {
            add_threads(rank, threads_of(rank),
                        std::min<std::uint32_t>(most_per_rank, most / selected.size()));
        }
        return;
    }
    const std::size_t together = (selected.size() + most - 1) / most;
    for (std::size_t place = 0; place < selected.size(); ++place) {
        const std::int32_t rank = selected[place];
        Lane& lane = place % together == 0 ? lanes_.emplace_back(Lane{"", rank}) : lanes_.back();
        lane.last_rank = rank;
        lane.threads += threads_of(rank);
        lane.label = fmt::format("{}-{}", lane.first_rank, rank);
        ranks_[rank] = {size() - 1, 1};
    }
}

void Lanes::add_threads(std::int32_t rank, std::uint32_t threads, std::uint32_t most_lanes) {
    const std::uint32_t count = std::min(threads, most_lanes);
    ranks_[rank] = {size(), count};
    for (std::uint32_t thread = 0; thread < count; ++thread) {
        const std::uint32_t sharing = thread + 1 == count ? threads - thread : 1;
        lanes_.push_back({count == 1 ? std::to_string(rank)
                                     : fmt::format("{}.{}{}", rank, thread, sharing > 1 ? "+" : ""),
                          rank, rank, sharing});
    }
}

}  // namespace mpitap::viewer
