#include "core/analysis/summary/summary.hpp"

#include "merge/cli/inspect.hpp"

namespace mpitap::cli {

Command summary_command() {
    return analysis_command(
        "summary", "Where did the time go, and what should I look at first?",
        [](const Trace& trace, const Selection& selection, const Arguments& arguments) {
            return summary::summarize(trace, selection, repeated_input(arguments));
        },
        {},
        "Shows how the job ended, its efficiency, up to five findings with the command that tells "
        "more, and the time of each call, call site and rank.");
}

}  // namespace mpitap::cli
