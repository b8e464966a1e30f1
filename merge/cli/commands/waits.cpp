#include "core/analysis/waits/waits.hpp"

#include "merge/cli/inspect.hpp"

namespace mpitap::cli {

Command waits_command() {
    return analysis_command(
        "waits", "Who waited for whom, and what is on the critical path?",
        [](const Trace& trace, const Selection& selection, const Arguments& /*arguments*/) {
            return analysis::result_of<waits::Waits>(trace, selection);
        },
        {},
        "Shows the time that ranks spent in MPI only because another rank was late, which rank "
        "that was and what it was running, and the chain of code that decided how long the job "
        "took.");
}

}  // namespace mpitap::cli
