// The phrases that the tables and sentences of a diagnosis share.
#pragma once

#include <span>
#include <string>

#include "core/analysis/diagnose/states.hpp"
#include "core/model/job.hpp"
#include "core/tables/findings.hpp"

namespace mpitap::diagnose::wording {

std::string_view name_of(StateKind kind);
/// "rank 3", "ranks 0-7"
std::string ranks(std::span<const std::int32_t> ranks);
/// `one` for one rank, else `several`.
std::string_view agreeing(std::span<const std::int32_t> ranks, std::string_view one,
                          std::string_view several);
std::string capitalized(std::string text);
/// "MPI_Recv at solver.c:12 (region halo)"
std::string place(const Job& job, const ThreadState& thread);
/// "MPI_COMM_WORLD", "communicator 3 (rows)"
std::string comm(const Job& job, std::uint32_t comm);
/// "2.50 s", "at least 2.50 s"; empty where a state has no duration.
std::string how_long(const RankState& rank, const ThreadState& thread);

}  // namespace mpitap::diagnose::wording
