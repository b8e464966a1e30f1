// The speed and memory of the analyses that match messages, on long and on wide jobs.
#include <fmt/core.h>

#include <filesystem>

#include "tests/bench/bench.hpp"
#include "tests/support/synthetic_job.hpp"

namespace mpitap::bench {
namespace {

using namespace test;

void measure_job(std::string_view name, Pattern pattern, std::int32_t ranks, std::int64_t calls) {
    const Scratch scratch;
    const std::string merged = scratch / "job.mpitap";
    SyntheticOptions options{.pattern = pattern, .ranks = ranks, .compute_ns = 1000};
    options.steps = steps_for_calls(options, calls);
    const auto millions = static_cast<double>(SyntheticJob(options).write(scratch / "job")) / 1e6;
    median_seconds({{utility_path(), "merge", scratch / "job", "-o", merged}}, 1);
    std::filesystem::remove_all(scratch / "job");
    for (const char* command : {"waits", "overlap"}) {
        const Outcome outcome = run({.words = {utility_path(), command, merged},
                                     .timeout = std::chrono::minutes(10),
                                     .keep_output = false});
        if (outcome.status != 0) {
            throw std::runtime_error(outcome.err);
        }
        const std::string what =
            fmt::format("`{}`, {}, {} ranks, {:.0f} million calls", command, name, ranks, millions);
        at_least(what, 10, millions / outcome.seconds, "million calls/s");
        at_most(what + ": memory", 512, static_cast<double>(outcome.peak_kib) / 1024, "MiB");
    }
}

}  // namespace

void measure() {
    measure_job("pingpong", Pattern::pingpong, 2, 200'000'000);
    measure_job("stencil", Pattern::stencil, 64, 20'000'000);
    measure_job("stencil", Pattern::stencil, 16'384, 10'000'000);
}

}  // namespace mpitap::bench
