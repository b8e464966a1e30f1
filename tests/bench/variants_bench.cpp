// Added time per call away from the plainest case, which is C on MPICH with one thread.
#include <fmt/core.h>

#include "tests/bench/workload.hpp"

namespace mpitap::bench {
namespace {

struct Variant {
    const char* what;
    Workload workload;
    double most_times_plain;  // 0 if it has no target
};

void measure_against_plain() {
    const std::vector<Variant> variants{
        {"Fortran", {.pattern = "self", .program = "fortran_workload"}, 1.5},
        {"Open MPI", {.pattern = "self", .mpi = test::Mpi::openmpi}, 1.5},
        {"Two threads", {.pattern = "threads", .calls = 600'000}, 1.5},
        {"A derived datatype on a sub-communicator", {"derived"}, 1.5},
        {"A Waitall of 64, per request with its posting", {"batch"}, 1.5},
        {"A region's begin and end, per pair", {"regions"}, 2},
        {"`MPITAP_CALLERS=4`", {.pattern = "self", .settings = {{"MPITAP_CALLERS", "4"}}}, 0},
    };
    std::vector<Trial> trials{{{"self"}}};
    for (const Variant& variant : variants) {
        trials.push_back({variant.workload});
    }
    const std::vector<double> added = added_ns(trials);
    figure("Plain: added time per call", added[0], "ns");
    for (std::size_t i = 0; i < variants.size(); ++i) {
        const std::string ratio = fmt::format("{:.2f} × plain", added[i + 1] / added[0]);
        if (variants[i].most_times_plain > 0) {
            at_most(variants[i].what, variants[i].most_times_plain * added[0], added[i + 1], "ns",
                    ratio);
        } else {
            figure(variants[i].what, added[i + 1], "ns", ratio);
        }
    }
}

void measure_not_recording(const std::string& what, const test::Environment& settings) {
    const std::vector<double> added =
        added_ns({{{.pattern = "nowhere", .calls = 10'000'000, .settings = settings}},
                  {{.pattern = "self", .settings = settings}}});
    at_most(what + ", per call", 5, added[0], "ns",
            fmt::format("{:.1f} ns with requests and channels", added[1]));
}

}  // namespace

void measure() {
    measure_against_plain();
    measure_not_recording("A paused rank", {{"MPITAP_START", "paused"}});
    measure_not_recording("An unselected rank", {{"MPITAP_RANKS", "1"}});
    const Sample alone = sample_of(test::MpiJob(job_of({"regions", 100'000'000}, Tracer::none)));
    figure("A region's begin and end without the preload", alone.nanoseconds / alone.calls, "ns");
}

}  // namespace mpitap::bench
