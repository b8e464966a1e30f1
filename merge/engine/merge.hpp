// From job folders to one merged file.
#pragma once

#include <string>
#include <vector>

#include "core/model/job.hpp"
#include "core/support/file.hpp"
#include "core/support/workers.hpp"
#include "merge/engine/plan.hpp"

namespace mpitap::engine {

struct MergeRequest {
    /// Job folders, or folders that hold some. Of several jobs, the newest is merged.
    std::vector<std::string> folders;
    /// If empty: PROGRAM.mpitap, or PROGRAM-2.mpitap and so on where another run has that name.
    std::string output{};
    /// If `output` is taken, use the next free name, and move nothing out of the way.
    bool beside_output = false;
};

struct MergeOutcome {
    std::string output;
    Job job;
    /// About the other jobs and processes in the folders. See also missing_notices().
    std::vector<std::string> notices;
    /// The job's files. Empty unless the job is over and all that they hold is in `output`.
    std::vector<std::string> spent_files;
    /// The output, whose name another run may take at any time.
    File file{};
};

/// Shows progress if standard error is a terminal. The output appears whole or not at all, and
/// the inputs are only read. Throws a foreign error if the folders hold no job.
/// The workers other than the leader call help_merge().
MergeOutcome merge_job(const MergeRequest& request, Workers& workers = alone(),
                       const Sizes& sizes = {});
void help_merge(Workers& workers);

/// Deletes the spent files, and their folders if that empties them.
void remove_spent_files(const MergeOutcome& outcome);

}  // namespace mpitap::engine
