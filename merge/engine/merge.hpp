// From job folders to one merged file.
#pragma once

#include <string>
#include <vector>

#include "core/model/job.hpp"

namespace mpitap {

struct MergeRequest {
    /// Job folders, or folders that hold some. Of several jobs, the newest is merged.
    std::vector<std::string> folders;
    /// If empty: PROGRAM.mpitap, or PROGRAM-2.mpitap and so on where another run has that name.
    std::string output{};
    int threads = 0;  // 0: one for each core
};

struct MergeOutcome {
    std::string output;
    Job job;
    /// About the other jobs and processes in the folders. See also missing_notices().
    std::vector<std::string> notices;
    /// The job's files. Empty unless the job is over and all that they hold is in `output`.
    std::vector<std::string> spent_files;
};

/// Shows progress if standard error is a terminal. The output appears whole or not at all, and
/// the inputs are only read. Throws a foreign error if the folders hold no job.
MergeOutcome merge_job(const MergeRequest& request);

/// Deletes the spent files, and their folders if that empties them.
void remove_spent_files(const MergeOutcome& outcome);

}  // namespace mpitap
