// All of a merge that comes before the events themselves.
#pragma once

#include <string>
#include <vector>

#include "core/model/job.hpp"
#include "merge/discover/discovery.hpp"
#include "merge/discover/workspace.hpp"
#include "merge/engine/passes.hpp"

namespace mpitap::engine {

struct Prepared {
    Job job;  // but for what only decoding shows
    MergeWork work;
    std::vector<std::string> notices;
    std::vector<std::string> spent_files;  // once merged; none if any must be kept
};

/// Chooses the job, reads its definitions and aligns its clocks.
Prepared prepare(const std::vector<discover::KeyGroup>& groups,
                 const discover::Workspace& workspace, Sizes sizes);

}  // namespace mpitap::engine
