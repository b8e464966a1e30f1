// Gives one number in the whole job to each site, communicator and name that ranks numbered on
// their own. Numbers follow the order of rank and then of definition, so they never vary.
#pragma once

#include <span>

#include "core/model/job.hpp"
#include "merge/discover/scan.hpp"
#include "merge/engine/plan.hpp"

namespace mpitap::engine {

/// Fills in the job's sites, comms and names, and the plan's groups and translations, of which
/// there is already one for each rank. Uses up the ranks' definitions of these. Returns
/// false if a merge elsewhere could resolve more sites.
bool number_definitions(std::span<discover::ScannedProcess> ranks, Job& job, Plan& plan);

}  // namespace mpitap::engine
