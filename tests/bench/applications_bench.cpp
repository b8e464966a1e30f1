// Elapsed time of real applications, from the launcher's start to its end.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "tests/bench/workload.hpp"
#include "tests/support/applications.hpp"

namespace mpitap::bench {
namespace {

using namespace test;

/// The noise is how far an untraced run typically lies from the median of them all.
void measure_slowdown(const std::string& name, const JobSpec& spec) {
    constexpr int runs = 7;
    constexpr int hpcc_order = 2000;
    const auto seconds = [&](Tracer tracer) {
        const MpiJob job(on_own_cores(spec, tracer));
        write_application_inputs(job.folder(), hpcc_order);
        return run_successfully(job.command()).seconds;
    };
    std::vector<double> plain;
    std::vector<double> traced;
    for (int run = 0; run < runs; ++run) {
        plain.push_back(seconds(Tracer::none));
        traced.push_back(seconds(Tracer::mpitap));
    }
    const double base = median(plain);
    std::transform(plain.begin(), plain.end(), plain.begin(),
                   [&](double time) { return 100 * std::abs(time / base - 1); });
    const double noise = median(plain);
    at_most(name + ", added elapsed time", std::max(1.0, noise), 100 * (median(traced) / base - 1),
            "%", fmt::format("untraced {:.2f} s, noise {:.1f}%", base, noise));
}

}  // namespace

void measure() {
    measure_slowdown("LAMMPS", lammps_melt(4000));
    measure_slowdown("HPCC", hpcc());
}

}  // namespace mpitap::bench
