// What leaves mpitap: the dump beside otf2-print, the exports and the report.
#include <fmt/core.h>

#include <filesystem>

#include "tests/bench/bench.hpp"
#include "tests/support/synthetic_job.hpp"

namespace mpitap::bench {
namespace {

using namespace test;

constexpr std::chrono::seconds patience{900};

/// A halo exchange on 64 ranks. Returns the number of calls.
double make_trace(const Scratch& folder, std::int64_t calls) {
    SyntheticOptions options{.pattern = Pattern::stencil, .ranks = 64};
    options.steps = steps_for_calls(options, calls);
    const std::uint64_t made = SyntheticJob(options).write(folder / "job");
    run_successfully(
        {{utility_path(), "merge", "job", "-o", "trace"}, {}, folder.path(), patience});
    std::filesystem::remove_all(folder / "job");
    return static_cast<double>(made);
}

void measure_dump_and_exports() {
    const Scratch folder;
    const double calls = make_trace(folder, 10'000'000);
    const auto utility = [&](const Words& words) {
        return Command{Words{utility_path()} + words + Words{"trace"}, {}, folder.path()};
    };
    for (const char* format : {"perfetto", "chrome", "interpol", "otf2"}) {
        const bool is_folder = std::string_view(format) == "otf2";
        const Outcome outcome = run_successfully(
            utility({"export", "--format", format, "-o", is_folder ? "otf2" : "/dev/null"}));
        at_least(fmt::format("`export --format {}`", format), 3, calls / outcome.seconds / 1e6,
                 "million calls/s", fmt::format("{} MiB of memory", outcome.peak_kib / 1024));
    }
    const double yardstick = median_seconds({{"otf2-print", folder / "otf2/traces.otf2"}}, 1);
    for (const char* format : {"text", "csv", "jsonl"}) {
        const double seconds = median_seconds(utility({"dump", "--format", format}), 3);
        at_least(fmt::format("`dump --format {}`", format), 5, yardstick / seconds,
                 "times otf2-print's speed",
                 fmt::format("{:.1f} million calls/s", calls / seconds / 1e6));
    }
}

void measure_report() {
    const Scratch folder;
    make_trace(folder, 200'000'000);
    const Outcome outcome =
        run_successfully({{utility_path(), "report", "trace"}, {}, folder.path(), patience});
    at_most("`report` of 200 million calls", 60, outcome.seconds, "s",
            fmt::format("{} MiB of memory", outcome.peak_kib / 1024));
    at_most("Its size", 20,
            static_cast<double>(std::filesystem::file_size(folder / "trace.html")) / 1e6, "MB");
    const Words times = lines_of(
        run_successfully({{"/usr/bin/python3", source_path("tests/unit/merge/viewer/in_browser.py"),
                           "timing", folder / "trace.html"}})
            .out);
    at_most("Opening it in Chromium", 2000, std::stod(times.at(0)), "ms");
    at_most("Its slowest redraw", 50, std::stod(times.at(1)), "ms");
}

}  // namespace

void measure() {
    measure_dump_and_exports();
    measure_report();
}

}  // namespace mpitap::bench
