// Which job to merge, of all that some folders hold.
#pragma once

#include <string>
#include <vector>

#include "merge/discover/scan.hpp"

namespace mpitap::discover {

struct ChosenJob {
    std::vector<ScannedProcess> ranks;  // those that left files, by rank; at least one
    std::vector<std::string> troubles;  // for Job::troubles
    std::vector<std::string> notices;   // about the jobs that were not chosen
};

/// The newest job. Throws a foreign error if there is none, or if two jobs cannot be told apart.
ChosenJob choose_job(const std::vector<KeyGroup>& groups, Tails& tails);

}  // namespace mpitap::discover
