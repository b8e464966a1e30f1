// Which processes left files in some folders. Only the start of each file is read.
#pragma once

#include <string>
#include <vector>

#include "core/model/definitions.hpp"

namespace mpitap::discover {

struct FoundProcess {
    /// If `described` is false, only what its blocks or its vector tell: `id` and `start`.
    Process process;
    bool described = false;
    std::string folder;
    std::vector<std::string> rank_files;
    std::vector<std::string> vector_files;
};

/// The processes with one job key. A key may recur, so they may be several jobs.
struct KeyGroup {
    std::vector<FoundProcess> processes;  // at least one; by start
    /// About the files beside theirs that belong to no known process.
    std::vector<std::string> troubles;
    bool spawned = false;
};

/// The newest first, but spawned ones last. A folder is a job's or holds some. Throws a foreign
/// error if there is no process, or a too-new error.
std::vector<KeyGroup> find_processes(const std::vector<std::string>& folders);

}  // namespace mpitap::discover
