#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/index/trace.hpp"

namespace mpitap::engine {

/// Opens a merged file. A folder's newest job, or a file of an earlier format version, is first
/// merged into a temporary one; the folder is only read, so its job may still be running. Notices
/// about the choice of job are added to `notices`. What the trace lacks is told by
/// missing_notices(), best after reading it.
///
/// Several workers share only a file that needs no merge. Else the leader reads it alone, and the
/// others get null.
std::unique_ptr<index::Trace> open_trace(const std::string& path,
                                         std::vector<std::string>* notices = nullptr,
                                         Workers& workers = alone());

/// The job of open_trace(), but a large file of an earlier format version is not merged for it.
Job open_job(const std::string& path, std::vector<std::string>* notices = nullptr);

}  // namespace mpitap::engine
