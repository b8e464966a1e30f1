// What every command says about the state of a job and of its trace. The sentences hold users'
// text, such as paths, as it is; pass them through printable() for a terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/model/job.hpp"

namespace mpitap::inline tables {

/// What the trace lacks, in at most about ten sentences unless `all`; none if it is whole.
std::vector<std::string> missing_notices(const Job& job, bool all = false);

bool records_all_ranks(const Job& job);

enum class JobState : std::uint8_t {
    finished,  // every rank that left files finalized
    running,
    aborted,
    died,
    unknown,  // killed, or running on hosts where that cannot be seen
};

struct JobEnding {
    JobState state = JobState::finished;
    std::string sentence;  // "The job aborted: rank 1 called MPI_Abort with code 3."
};

JobEnding job_ending(const Job& job);

std::string_view name_of(JobState state);

/// Without its folder. For Python it is the script's, which says more.
std::string program_name(const std::vector<std::string>& command);

/// "rank 3", "ranks 0-3,8", or "5,000 ranks (0,2,4,6,...)".
std::string describe_ranks(const RankList& ranks);

}  // namespace mpitap::inline tables
