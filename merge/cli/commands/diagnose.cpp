#include "core/analysis/diagnose/diagnose.hpp"

#include "core/support/text.hpp"
#include "merge/cli/inspect.hpp"

namespace mpitap::cli {

Command diagnose_command() {
    return analysis_command(
        "diagnose", "Why did it hang or die?",
        [](const Trace& trace, const Selection& selection, const Arguments& arguments) {
            const bool is_text = normalized(arguments.value("--format").value_or("text")) == "text";
            return diagnose::diagnose(trace, selection, !is_text || arguments.has("--table"));
        },
        {},
        "Shows where each rank is at the end of the trace, who waits for whom, deadlocks, "
        "mismatched collectives, sends that nobody received and requests never completed. Give it "
        "the folder of a job that is still running to look at that job without disturbing it.");
}

}  // namespace mpitap::cli
