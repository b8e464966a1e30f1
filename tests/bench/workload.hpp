// Runs programs/workload.c under a tracer or none.
#pragma once

#include "tests/bench/bench.hpp"

namespace mpitap::bench {

enum class Tracer : std::uint8_t { none, mpitap, eztrace };

struct Workload {
    std::string pattern;
    std::int64_t calls = 3'000'000;
    test::Mpi mpi = test::Mpi::mpich;
    test::Environment settings{};
    std::string program = "workload";
};

/// Rank 0's view of one run.
struct Sample {
    double calls = 0;
    double nanoseconds = 0;
    double peak_kib = 0;
};

/// The job as it would be on a cluster: a core for each rank, and none of the tests' yielding.
test::JobSpec on_own_cores(test::JobSpec spec, Tracer tracer);

test::JobSpec job_of(const Workload& workload, Tracer tracer);
Sample sample_of(const test::MpiJob& job);

struct Trial {
    Workload workload;
    Tracer tracer = Tracer::mpitap;
};

/// Nanoseconds that each tracer adds to a call: the median of its runs less that of untraced
/// ones. All trials take turns, so that a change in the machine's speed meets them all.
std::vector<double> added_ns(const std::vector<Trial>& trials);

}  // namespace mpitap::bench
