// What to look at first: the findings of the profile, and the choice among those of all analyses.
#pragma once

#include <vector>

#include "core/analysis/profile/profile.hpp"

namespace mpitap::summary {

/// At most five, those that could save most first, each with another cause. `others` are the
/// findings of the waits and overlap analyses; the profile explains what they leave unexplained.
std::vector<Finding> top_findings(const Job& job, const profile::Profile& profile,
                                  std::vector<Finding> others);

}  // namespace mpitap::summary
