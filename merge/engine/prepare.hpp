// All of a merge that comes before the events themselves.
#pragma once

#include <string>
#include <vector>

#include "core/model/job.hpp"
#include "merge/discover/discovery.hpp"
#include "merge/discover/workspace.hpp"
#include "merge/engine/passes.hpp"

namespace mpitap::engine {

enum class Output : bool { temporary, kept };

struct Prepared {
    MergeWork work;
    std::vector<std::string> notices;
    std::vector<std::string> spent_files;  // once merged; none if any must be kept
};

/// Chooses the job among those in the folders, and reads its definitions. The input may also be
/// one merged file of an earlier format version.
Prepared prepare(const std::vector<std::string>& inputs, const discover::Workspace& workspace,
                 Sizes sizes, Output output);

}  // namespace mpitap::engine
