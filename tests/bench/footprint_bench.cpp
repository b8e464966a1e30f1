// What tracing takes besides time per call: disk, memory, pauses, and time at start and end.
#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "merge/engine/open_trace.hpp"
#include "tests/bench/workload.hpp"
#include "tests/support/applications.hpp"
#include "tests/support/events.hpp"

namespace mpitap::bench {
namespace {

using namespace test;
namespace fs = std::filesystem;

/// Adds the durations of the job's flushes to `flushes_us`.
void measure_size(const std::string& name, const JobSpec& spec, double target,
                  std::vector<double>& flushes_us) {
    const MpiJob job(spec);
    write_application_inputs(job.folder());
    run_successfully(job.command());
    double rank_bytes = 0;
    for (const auto& entry : fs::recursive_directory_iterator(job.traces())) {
        rank_bytes += entry.is_regular_file() ? static_cast<double>(entry.file_size()) : 0;
    }
    const std::string merged = job.folder() / "merged.mpitap";
    run_successfully({{utility_path(), "merge", "-o", merged, job.traces()}});

    double calls = 0;
    test::read_events(*engine::open_trace(merged), {}, [&](std::span<const Event> events) {
        for (const Event& event : events) {
            if (event->call == Call::flush) {
                flushes_us.push_back(static_cast<double>(event->end - event->start) / 1e3);
            } else {
                calls += event->is(flags::folded) ? static_cast<double>(event->repeats()) : 1;
            }
        }
    });
    at_most("Bytes per call in rank files, " + name, target, rank_bytes / calls, "");
    at_most("Bytes per call merged, " + name, target,
            static_cast<double>(fs::file_size(merged)) / calls, "");
}

void measure_files() {
    std::vector<double> flushes_us;
    for (const std::string pattern : {"self", "pingpong", "nbc", "polling", "irregular"}) {
        measure_size(pattern, job_of({pattern}, Tracer::mpitap), pattern == "irregular" ? 6 : 4,
                     flushes_us);
    }
    measure_size("LAMMPS", on_own_cores(lammps_melt(2000), Tracer::mpitap), 8, flushes_us);
    std::sort(flushes_us.begin(), flushes_us.end());
    at_most("A flush, 99th percentile", 250, flushes_us.at(flushes_us.size() * 99 / 100), "µs",
            fmt::format("median {:.0f} µs of {}", median(flushes_us), flushes_us.size()));
}

void measure_memory() {
    for (const int millions : {1, 100}) {
        const auto peak_mib = [&](Tracer tracer) {
            return sample_of(MpiJob(job_of({"self", millions * 1'000'000L}, tracer))).peak_kib /
                   1024;
        };
        at_most(fmt::format("Added memory per rank, {} million calls", millions), 8,
                peak_mib(Tracer::mpitap) - peak_mib(Tracer::none), "MiB");
    }
}

/// Of a process that is started without a launcher.
double added_ms(JobSpec spec, int runs) {
    spec.ranks = 0;
    const MpiJob plain(on_own_cores(spec, Tracer::none));
    const MpiJob traced(on_own_cores(spec, Tracer::mpitap));
    std::vector<double> differences(runs);
    std::generate(differences.begin(), differences.end(), [&] {
        return run_successfully(traced.command()).seconds -
               run_successfully(plain.command()).seconds;
    });
    return median(differences) * 1e3;
}

/// Ten times the work in at most 15 times the time is linear, allowing for caches.
void measure_growth(const std::string& scenario, int large, const std::string& what) {
    const auto seconds = [&](int count) {
        const JobSpec spec{
            .program = "crowds", .arguments = {scenario, std::to_string(count)}, .ranks = 0};
        return median_seconds(MpiJob(on_own_cores(spec, Tracer::mpitap)).command(), 3);
    };
    const double idle = seconds(0);
    at_most(what, 15, (seconds(large) - idle) / (seconds(large / 10) - idle), "×");
}

}  // namespace

void measure() {
    measure_files();
    measure_memory();
    at_most("Start-up and finalize", 10,
            added_ms({.program = "workload", .arguments = {"self", "0"}}, 41), "ms");
    at_most("A process that never calls MPI", 1, added_ms({.program = "/bin/true"}, 301), "ms");
    measure_growth("communicators", 250'000, "Time for 1,000,000 communicators, to 100,000");
    measure_growth("requests", 200'000, "Time for a Waitall of 200,000, to 20,000");
}

}  // namespace mpitap::bench
