#include "core/analysis/traffic/traffic.hpp"

#include "merge/cli/inspect.hpp"

namespace mpitap::cli {

Command traffic_command() {
    return analysis_command(
        "traffic", "Who talks to whom, how much, in which pattern?",
        [](const Trace& trace, const Selection& selection, const Arguments&) {
            return traffic::traffic_of(trace, selection);
        },
        {},
        "Shows the messages between each pair of ranks, their sizes and speed, and those without a "
        "partner. Where they form a halo exchange, it finds the process grid and the time steps, "
        "and "
        "splits a step into update, compute, wait and remainder.");
}

}  // namespace mpitap::cli
