// The merge against calls, ranks and threads, and queries on what it writes.
#include <fmt/core.h>

#include <filesystem>

#include "merge/engine/open_trace.hpp"
#include "tests/bench/workload.hpp"
#include "tests/support/synthetic_job.hpp"

namespace mpitap::bench {
namespace {

using namespace test;
namespace fs = std::filesystem;

struct Cost {
    double seconds = 0;
    double peak_mib = 0;
    double million_per_second = 0;
};

Cost cost_of_merge(const std::string& folder, const std::string& output, int threads, int runs) {
    std::vector<double> seconds;
    Cost cost;
    for (int run = 0; run < runs; ++run) {
        fs::remove(output);
        const Outcome outcome =
            run_successfully({.words = {"prlimit", "--nofile=256", utility_path(), "merge", folder,
                                        "-o", output, "-j", std::to_string(threads)},
                              .timeout = std::chrono::minutes(10)});
        seconds.push_back(outcome.seconds);
        cost.peak_mib = std::max(cost.peak_mib, static_cast<double>(outcome.peak_kib) / 1024);
    }
    cost.seconds = median(seconds);
    cost.million_per_second =
        static_cast<double>(engine::open_trace(output)->job().events) / 1e6 / cost.seconds;
    return cost;
}

double seconds_to_read_eztrace(const Workload& workload) {
    const MpiJob job(job_of(workload, Tracer::eztrace));
    run_successfully(job.command());
    for (const auto& entry : fs::recursive_directory_iterator(job.folder().path())) {
        if (entry.path().extension() == ".otf2") {
            return median_seconds({{"otf2-print", "--silent", entry.path()}}, 3);
        }
    }
    throw std::runtime_error("EZTrace left no trace");
}

/// Returns the rate that the target amounts to here.
double measure_pingpong() {
    const Workload workload{"pingpong", 10'000'000};
    const double reading = seconds_to_read_eztrace(workload);
    const MpiJob job(job_of(workload, Tracer::mpitap));
    run_successfully(job.command());
    const Cost one = cost_of_merge(job.traces(), job.folder() / "out", 1, 5);
    const Cost two = cost_of_merge(job.traces(), job.folder() / "out", 2, 5);
    at_most("Merging 20 million pingpong calls, to `otf2-print --silent`", 1.0 / 3,
            two.seconds / reading, "×",
            fmt::format("{:.2f} s and {:.2f} s; {:.0f} million calls/s", two.seconds, reading,
                        two.million_per_second));
    at_most("Its memory", 256, two.peak_mib, "MiB");
    at_least("`-j 2`, to `-j 1`", 1.7, one.seconds / two.seconds, "×");
    return two.million_per_second * two.seconds / (reading / 3);
}

Cost cost_of_synthetic(const Scratch& folder, SyntheticOptions options, std::int64_t calls) {
    options.steps = steps_for_calls(options, calls);
    SyntheticJob(options).write(folder / "job");
    return cost_of_merge(folder / "job", folder / "out", 2, 1);
}

void measure_long(double target_rate) {
    const Scratch folder;
    const Cost cost = cost_of_synthetic(folder, {}, 1'000'000'000);
    at_least("Merging 1 billion calls", target_rate, cost.million_per_second, "million calls/s");
    at_most("Its memory", 256, cost.peak_mib, "MiB");
    at_most("`info` on that file", 100,
            1e3 * median_seconds({{utility_path(), "info", folder / "out"}}), "ms");
    for (const char* command :
         {"dump", "summary", "waits", "overlap", "traffic", "regions", "diagnose"}) {
        at_most(fmt::format("`{}` of one millisecond of it", command), 100,
                1e3 * median_seconds({{utility_path(), command, folder / "out", "--from", "200s",
                                       "--to", "200.001s"}}),
                "ms");
    }
}

void measure_wide() {
    for (const std::int32_t ranks : {16, 128, 1024}) {
        const Cost cost =
            cost_of_synthetic(Scratch(), {.pattern = Pattern::stencil, .ranks = ranks}, 20'000'000);
        figure(fmt::format("Merging 20 million stencil calls of {} ranks", ranks),
               cost.million_per_second, "million calls/s",
               fmt::format("{:.0f} MiB", cost.peak_mib));
    }
}

void measure_memory(const std::string& job, const SyntheticOptions& options, std::int64_t calls) {
    const Scratch folder;
    const Cost cost = cost_of_synthetic(folder, options, calls);
    at_most(job + ": `merge`", 512, cost.peak_mib, "MiB",
            fmt::format("{:.1f} million calls/s", cost.million_per_second));
    for (const std::string command : {"summary", "traffic", "diagnose", "report"}) {
        const Outcome outcome = run_successfully(
            {{utility_path(), command, "out"}, {}, folder.path(), std::chrono::minutes(10)});
        const bool is_matched = outcome.err.find("could not be matched") == std::string::npos;
        at_most(fmt::format("{}: `{}`", job, command), 512,
                static_cast<double>(outcome.peak_kib) / 1024, "MiB",
                fmt::format("{:.1f} s{}", outcome.seconds, is_matched ? "" : "; NOT ALL MATCHED"));
    }
}

/// Of the process that used most.
double cpu_seconds(const Words& launcher, const Words& arguments, const Scratch& folder) {
    const Words timed{"bash", "-c", R"(TIMEFORMAT='cpu %U %S'; time "$@")", "bash", utility_path()};
    double most = 0;
    for (const std::string& line : lines_of(
             run_successfully({launcher + timed + arguments + Words{"-j", "1"}, {}, folder.path()})
                 .err)) {
        if (line.starts_with("cpu ")) {
            most =
                std::max(most, std::stod(line.substr(4)) + std::stod(line.substr(line.rfind(' '))));
        }
    }
    return most;
}

void measure_workers() {
    const Scratch folder;
    cost_of_synthetic(folder, {.pattern = Pattern::stencil, .ranks = 4096}, 40'000'000);
    for (const Words& arguments :
         {Words{"merge", "job", "-o", "out"}, Words{"summary", "out"}, Words{"traffic", "out"}}) {
        at_most(fmt::format("`{}` on 8 workers: the most CPU time, to one process's", arguments[0]),
                0.2,
                cpu_seconds({"mpiexec.mpich", "-n", "8"}, arguments, folder) /
                    cpu_seconds({}, arguments, folder),
                "×");
    }
}

}  // namespace

void measure() {
    measure_long(measure_pingpong());
    measure_wide();
    measure_memory("200 million stencil calls of 16,384 ranks",
                   {.pattern = Pattern::stencil, .ranks = 16'384}, 200'000'000);
    measure_memory("2,048 ranks that each exchange with every other",
                   {.pattern = Pattern::all_pairs, .ranks = 2048}, 1);
    measure_workers();
}

}  // namespace mpitap::bench
