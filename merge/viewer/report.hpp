#pragma once

#include <string>
#include <vector>

#include "core/model/trace.hpp"

namespace mpitap::viewer {

struct ReportRequest {
    Selection selection{};
    // For the commands that the page suggests, as words for a shell.
    std::string input = "TRACE";            // with the whole selection
    std::string unbounded_input = "TRACE";  // without --ranks, --from and --to
};

struct Report {
    std::string html;  // one page that needs nothing else
    std::vector<std::string> notices;
};

Report make_report(const Trace& trace, const ReportRequest& request);

}  // namespace mpitap::viewer
