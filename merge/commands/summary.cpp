#include "core/analysis/summary/summary.hpp"

#include "core/support/text.hpp"
#include "merge/cli/inspect.hpp"

namespace mpitap {
namespace {

/// The trace and the selection as they were typed, so that a suggested command shows the same part.
std::string repeated(const Arguments& arguments) {
    std::string words = shell_quoted(arguments.values("TRACE").front());
    for (const Option& option : selection_options()) {
        if (const auto value = arguments.value(option.name)) {
            words += " " + option.name + " " + shell_quoted(*value);
        }
    }
    return words;
}

}  // namespace

Command summary_command() {
    return analysis_command(
        "summary", "Where did the time go, and what should I look at first?",
        [](const Trace& trace, const Selection& selection, const Arguments& arguments) {
            return summarize(trace, selection, repeated(arguments));
        },
        {},
        "Shows how the job ended, its efficiency, up to five findings with the command that tells "
        "more, and the time of each call, call site and rank.");
}

}  // namespace mpitap
