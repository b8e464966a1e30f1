// The speed of `regions` on a real job. The other analyses are in baseline_bench.cpp.
#include "tests/bench/bench.hpp"

namespace mpitap::bench {

void measure() {
    constexpr std::int64_t steps = 2'000'000;
    constexpr double events = steps * 9.0;
    const test::MpiJob job({.program = "phases", .arguments = {std::to_string(steps)}, .ranks = 1});
    const std::string trace = job.folder() / "trace";
    test::run_successfully(job.command());
    test::run_successfully({{test::utility_path(), "merge", job.traces(), "-o", trace}});
    at_least("`regions` of 18 million annotations and calls", 10,
             events / median_seconds({{test::utility_path(), "regions", trace}}) / 1e6,
             "million a second");
}

}  // namespace mpitap::bench
