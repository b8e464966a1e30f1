// Job folders of any size with known true times, written by the real encoder.
//
//   SyntheticJob job({.pattern = Pattern::stencil, .ranks = 64, .hosts = 8, .steps = 1000});
//   job.write(folder);
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/model/definitions.hpp"

namespace mpitap::test {

/// What each rank does in one step.
enum class Pattern : std::uint8_t {
    pingpong,        // Send and Recv with the rank half the world away; an odd last rank idles
    stencil,         // on a torus: 4 Irecv, 4 Isend, Waitall; an Allreduce in each 10th step
    all_to_all,      // Alltoall; a Barrier in each 10th step
    master_workers,  // rank 0 sends each other rank a task and receives its result
    one_way,         // as pingpong, without the answer
    all_pairs,       // an Irecv and an Isend for every other rank, then Waitall
};

struct SyntheticOptions {
    Pattern pattern = Pattern::pingpong;
    std::int32_t ranks = 2;
    std::int32_t hosts = 1;  // each holds a run of neighbouring ranks
    std::int64_t steps = 1000;
    std::int64_t compute_ns = 0;    // outside MPI in each step
    std::int64_t latency_ns = 400;  // the least that a message takes
    // Each host but the first, whose clock is true, draws these from minus to plus the value.
    std::int64_t skew_ns = 0;
    double drift_ppm = 0;
    double drift_change_ppm = 0;
    bool collectives = true;  // those of each 10th step
    std::uint64_t seed = 1;   // also makes the job's key
};

/// How one host's clocks stray from the true time.
struct SyntheticClock {
    std::int64_t skew_ns = 0;  // how far its wall clock is ahead at true time 0
    double drift_ppm = 0;      // how much too fast it runs at first
    double drift_change_ppm = 0;
    double change_from_ns = 0;  // the drift changes steadily between these
    double change_to_ns = 1;
    std::int64_t boot_ns = 0;  // its monotonic clock at true time 0

    [[nodiscard]] std::int64_t ticks_at(std::int64_t true_ns) const;
    [[nodiscard]] Anchor anchor_at(std::int64_t true_ns) const;

private:
    [[nodiscard]] std::int64_t monotonic_at(std::int64_t true_ns) const;
};

/// Every process starts at true time 0. A time depends only on the options, the rank and the step,
/// so ranks are made one at a time, and no message arrives before it is sent.
class SyntheticJob {
public:
    /// Whole events, about 4,095 records at a time, which the visitor may change.
    using BlockVisitor = std::function<void(std::span<Record>)>;

    /// Throws a usage error.
    explicit SyntheticJob(const SyntheticOptions& options);

    /// Makes the folder, with one file for each rank. Returns the number of calls.
    std::uint64_t write(const std::string& folder) const;

    /// The rank's events, from MPI_Init to MPI_Finalize, in true nanoseconds.
    void true_events(std::int32_t rank, const BlockVisitor& visit) const;

    /// The host is named "node" and this number.
    [[nodiscard]] std::int32_t host_of(std::int32_t rank) const;
    [[nodiscard]] const SyntheticClock& clock(std::int32_t host) const { return clocks_[host]; }

private:
    std::uint64_t write_rank(const std::string& folder, std::int32_t rank) const;

    SyntheticOptions options_;
    std::vector<SyntheticClock> clocks_;
};

/// The steps that make about `calls` calls on all ranks together.
std::int64_t steps_for_calls(const SyntheticOptions& options, std::int64_t calls);

}  // namespace mpitap::test
