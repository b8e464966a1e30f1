#pragma once

#include <string>

#include "merge/engine/merge.hpp"

namespace mpitap::cli {

/// Tells the user what was written, what it lacks and how the job ended. Returns what to type next.
std::string report_merge(const engine::MergeOutcome& outcome);

/// "mpitap VERB PATH", ready to paste.
std::string next_command(const std::string& verb, const std::string& path);

}  // namespace mpitap::cli
