#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/model/trace.hpp"

namespace mpitap::engine {

/// Opens a merged file, or merges a folder's newest job into a temporary one; the folder is only
/// read, so its job may still be running. Notices about the choice of job are added to `notices`.
/// What the trace lacks is told by missing_notices(), best after reading it.
std::unique_ptr<Trace> open_trace(const std::string& path,
                                  std::vector<std::string>* notices = nullptr);

}  // namespace mpitap::engine
