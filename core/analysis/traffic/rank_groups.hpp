// Reads a trace by groups of ranks and not by slices, since a rhythm shows only in order of time.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/timeline/reader.hpp"

namespace mpitap::traffic {

/// Neighbouring ranks that share their chunks.
struct RankGroup {
    std::int32_t first = 0;
    std::int32_t end = 0;
    std::vector<std::uint32_t> chunks;  // in order of time
    std::uint64_t events = 0;
};

/// With the wanted chunks, checked for damage; the largest first. Call it on all workers.
std::vector<RankGroup> groups_where(const index::Trace& trace,
                                    const std::function<bool(const index::ChunkEntry&)>& is_wanted);

/// Deals the groups to the threads of all workers. Every worker gets what every task returns.
template <typename Task, typename Take>
void deal_groups(const index::Trace& trace, std::string_view activity,
                 std::span<const RankGroup> groups, const Task& task, const Take& take) {
    using Answer = std::invoke_result_t<Task, const RankGroup&>;
    deal_tasks(
        trace.workers(), activity, groups.size(),
        [&](std::size_t number) { return TaskResult{packed(task(groups[number]))}; },
        [&](std::size_t number, std::string_view answer) {
            take(groups[number], unpacked<Answer>(answer));
        },
        Backlog::any);
}

}  // namespace mpitap::traffic
