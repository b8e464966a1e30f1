// Added time per call, flushes and call sites included, beside EZTrace.
#include <fmt/core.h>

#include "tests/bench/workload.hpp"

void mpitap::bench::measure() {
    for (const std::string pattern : {"self", "pingpong", "nbc", "polling", "irregular"}) {
        const Workload workload{pattern, 1'200'000};
        const std::vector<double> added = added_ns({{workload}, {workload, Tracer::eztrace}});
        const int fraction = pattern == "irregular" ? 5 : 8;
        at_most(fmt::format("Added time per call, {}: 1/{} of EZTrace's", pattern, fraction),
                added[1] / fraction, added[0], "ns", fmt::format("EZTrace {:.0f} ns", added[1]));
    }
}
