// The speed and memory of each analysis, on merged files.
#include <fmt/core.h>

#include <filesystem>

#include "tests/bench/bench.hpp"
#include "tests/support/synthetic_job.hpp"

namespace mpitap::bench {
namespace {

using namespace test;

constexpr double target_million_calls = 10;
constexpr double target_mib = 512;
constexpr std::chrono::minutes patience{20};

void measure_command(const std::string& title, const Words& arguments, double calls) {
    const Outcome outcome = run_successfully(
        {.words = Words{utility_path()} + arguments, .timeout = patience, .keep_output = false});
    const std::string what = fmt::format("`{}`, {}", arguments.front(), title);
    at_least(what, target_million_calls, calls / outcome.seconds / 1e6, "M calls/s");
    at_most(what + ": memory", target_mib, static_cast<double>(outcome.peak_kib) / 1024, "MiB");
}

std::string merged(const std::string& folder) {
    std::string trace = folder + ".mpitap";
    run_successfully(
        {.words = {utility_path(), "merge", folder, "-o", trace}, .timeout = patience});
    std::filesystem::remove_all(folder);
    return trace;
}

void measure_job(std::string_view name, Pattern pattern, std::int32_t ranks,
                 std::int64_t wanted_calls) {
    SyntheticOptions options{.pattern = pattern, .ranks = ranks, .compute_ns = 1000};
    options.steps = steps_for_calls(options, wanted_calls);
    const Scratch folder;
    const auto calls = static_cast<double>(SyntheticJob(options).write(folder / "job"));
    const std::string trace = merged(folder / "job");
    const std::string title =
        fmt::format("{:.0f} M calls of a {} on {} ranks", calls / 1e6, name, ranks);
    for (const char* command : {"summary", "waits", "overlap", "traffic"}) {
        measure_command(title, {command, trace}, calls);
    }
    measure_command(title + ", with itself", {"compare", trace, trace}, 2 * calls);
}

void measure_regions() {
    constexpr std::int64_t steps = 5'000'000;
    constexpr std::int64_t calls_per_step = 9;
    const MpiJob job({.program = "phases", .arguments = {std::to_string(steps)}, .ranks = 1});
    run_successfully(job.command());
    measure_command(fmt::format("{} M annotations and calls", steps * calls_per_step / 1'000'000),
                    {"regions", merged(job.traces())}, steps * calls_per_step);
}

}  // namespace

void measure() {
    measure_job("pingpong", Pattern::pingpong, 2, 200'000'000);
    measure_job("stencil", Pattern::stencil, 64, 20'000'000);
    measure_job("stencil", Pattern::stencil, 16'384, 10'000'000);
    measure_regions();
}

}  // namespace mpitap::bench
