#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/index/trace.hpp"
#include "core/model/selection.hpp"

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

/// Call it on all workers. Only the leader gets the report, and then has the trace to itself.
std::optional<Report> make_report(const index::Trace& trace, const ReportRequest& request);

}  // namespace mpitap::viewer
