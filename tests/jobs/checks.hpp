#pragma once

#include <catch2/catch.hpp>

#include "tests/support/expectations.hpp"

namespace mpitap::test {

/// The job's output is as it is untraced, and its events are those that it lists for itself.
inline void check_as_expected(const JobSpec& spec) {
    INFO(spec.program << " " << spec.arguments.at(0) << " on " << spec.ranks << " ranks of "
                      << name_of(spec.mpi));
    const std::string surprises = surprises_in(spec);
    INFO(surprises);
    CHECK(surprises.empty());
}

/// Runs `job`, which must succeed and print what it does untraced.
inline void check_unchanged(const MpiJob& job) {
    const Outcome plain = run_untraced(job.spec());
    const Outcome traced = job.run();
    INFO(job.spec().program << " on " << name_of(job.spec().mpi) << ": " << traced.err);
    REQUIRE(plain.status == 0);
    REQUIRE(traced.status == 0);
    CHECK(sorted_lines(traced.out + traced.err) == sorted_lines(plain.out + plain.err));
}

/// From what say_ready() of programs/cues.h has printed.
inline pid_t process_of_rank(const ChildProcess& job, int rank) {
    const std::string words = "rank " + std::to_string(rank) + " is process ";
    const std::string out = job.output();
    return std::stoi(out.substr(out.find(words) + words.size()));
}

/// What every command says is missing from the job's trace.
inline std::string notices_of(const MpiJob& job) { return job.mpitap({"dump", job.traces()}).err; }

/// What the tracer itself said.
inline Words complaints(const Outcome& outcome) {
    Words lines = lines_of(outcome.err);
    std::erase_if(lines, [](const std::string& line) { return !line.starts_with("mpitap:"); });
    return lines;
}

}  // namespace mpitap::test
