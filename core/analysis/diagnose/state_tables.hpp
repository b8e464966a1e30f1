// The ranks' states as tables.
#pragma once

#include "core/analysis/diagnose/states.hpp"
#include "core/model/selection.hpp"
#include "core/tables/table.hpp"

namespace mpitap::diagnose {

/// Threads in the same state at the same place.
struct AlikeThreads {
    std::vector<std::int32_t> ranks;  // in order
    std::vector<const ThreadState*> threads;
    const ThreadState* briefest = nullptr;
};

/// The odd ones out first.
std::vector<AlikeThreads> group_alike(std::span<const ThreadState* const> threads);

/// One row for each group of alike threads.
Table states_table(const Job& job, const States& states, const Selection& selection);
/// One row for each rank. Its `waits_for` lists may add up to the square of the ranks.
Table ranks_table(const Job& job, const States& states, const Selection& selection);

}  // namespace mpitap::diagnose
