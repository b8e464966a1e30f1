#include "core/analysis/diagnose/wording.hpp"

#include <fmt/core.h>

#include <array>
#include <cctype>

#include "core/support/units.hpp"
#include "core/tables/job_state.hpp"

namespace mpitap::diagnose::wording {

std::string_view name_of(StateKind kind) {
    constexpr std::array<std::string_view, 12> names{
        "aborted",     "failed", "exited",  "blocked",    "polling", "in_call",
        "outside_mpi", "paused", "unknown", "unselected", "missing", "finished"};
    return names[static_cast<std::size_t>(kind)];
}

std::string ranks(std::span<const std::int32_t> ranks) { return describe_ranks(RankList(ranks)); }

std::string_view agreeing(std::span<const std::int32_t> ranks, std::string_view one,
                          std::string_view several) {
    return ranks.size() == 1 ? one : several;
}

std::string capitalized(std::string text) {
    text.front() = static_cast<char>(std::toupper(static_cast<unsigned char>(text.front())));
    return text;
}

std::string place(const Job& job, const ThreadState& thread) {
    const std::string call = call_at(job, thread.call.value(), thread.site);
    return thread.region.empty() ? call : fmt::format("{} (region {})", call, thread.region);
}

std::string comm(const Job& job, std::uint32_t comm) {
    if (comm == world_comm || comm == no_comm) {
        return comm == world_comm ? "MPI_COMM_WORLD" : "an unknown communicator";
    }
    const std::string& name = job.comms[comm].name;
    return fmt::format("communicator {}{}", comm, name.empty() ? "" : " (" + name + ")");
}

std::string how_long(const RankState& rank, const ThreadState& thread) {
    if (!thread.since_ns) {
        return "";
    }
    return (rank.until_is_exact ? "" : "at least ") +
           readable_duration(static_cast<double>(rank.until_ns - *thread.since_ns));
}

}  // namespace mpitap::diagnose::wording
