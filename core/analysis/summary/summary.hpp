// The one screen to start from.
#pragma once

#include <string>
#include <vector>

#include "core/analysis/profile/profile.hpp"
#include "core/index/trace.hpp"

namespace mpitap::summary {

/// The tables "job", "efficiency" and "findings", then the profile_tables(). `findings` are the
/// top_findings(), and `arguments` follows each suggested command: the trace, quoted for a shell.
Result summary_of(const Job& job, const profile::Profile& profile,
                  const std::vector<Finding>& findings, const std::string& arguments);

/// Runs the analyses that the summary rests on, in one pass.
Result summarize(const index::Trace& trace, const Selection& selection = {},
                 const std::string& arguments = "TRACE");

}  // namespace mpitap::summary
