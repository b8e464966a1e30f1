#include "tests/bench/workload.hpp"

#include <algorithm>
#include <sstream>

namespace mpitap::bench {

using namespace test;

JobSpec on_own_cores(JobSpec spec, Tracer tracer) {
    spec.launcher_flags = {"--bind-to", "core"};
    spec.traced = tracer == Tracer::mpitap;
    spec.yields = false;
    if (tracer == Tracer::eztrace) {
        spec.arguments =
            Words{"-t", name_of(spec.mpi), program_path(spec.program, spec.mpi)} + spec.arguments;
        spec.program = "/usr/bin/eztrace";
    }
    return spec;
}

JobSpec job_of(const Workload& workload, Tracer tracer) {
    JobSpec spec =
        on_own_cores({.program = workload.program,
                      .arguments = {workload.pattern, std::to_string(workload.calls)},
                      .ranks = workload.pattern == "pingpong" || workload.pattern == "nbc" ? 2 : 1,
                      .mpi = workload.mpi,
                      .environment = workload.settings},
                     tracer);
    if (workload.pattern == "threads") {
        spec.launcher_flags = {"--bind-to", "none"};
    }
    return spec;
}

Sample sample_of(const MpiJob& job) {
    const std::string out = run_successfully(job.command()).out;
    std::istringstream result(out.substr(out.find("result ")));
    std::string word;
    Sample sample;
    result >> word >> sample.calls >> sample.nanoseconds >> sample.peak_kib;
    return sample;
}

std::vector<double> added_ns(const std::vector<Trial>& trials) {
    constexpr int runs = 11;
    const auto per_call = [](const Workload& workload, Tracer tracer) {
        const Sample sample = sample_of(MpiJob(job_of(workload, tracer)));
        return sample.nanoseconds / sample.calls;
    };
    // Each traced run follows its untraced twin, so that slow spells of the machine cancel out.
    std::vector<std::vector<double>> differences(trials.size());
    for (int run = 0; run < runs; ++run) {
        for (std::size_t i = 0; i < trials.size(); ++i) {
            const double plain = per_call(trials[i].workload, Tracer::none);
            differences[i].push_back(per_call(trials[i].workload, trials[i].tracer) - plain);
        }
    }
    std::vector<double> added(trials.size());
    std::transform(differences.begin(), differences.end(), added.begin(), median);
    return added;
}

}  // namespace mpitap::bench
