#include "core/analysis/overlap/overlap.hpp"

#include "merge/cli/inspect.hpp"

namespace mpitap::cli {

Command overlap_command() {
    return analysis_command(
        "overlap", "Did my non-blocking calls hide anything?",
        [](const Trace& trace, const Selection& selection, const Arguments& /*arguments*/) {
            return analysis::result_of<overlap::Overlap>(trace, selection);
        },
        {},
        "For each line that posts requests, shows the time outside MPI while they were open, the "
        "time that they still cost inside MPI and why, and what to do about it.");
}

}  // namespace mpitap::cli
