// Holds a dump against the events that a program listed for itself; see programs/expect.h.
#pragma once

#include "tests/support/mpi_job.hpp"

namespace mpitap::test {

/// The first difference in each of `ranks`, or empty if their events are exactly as expected.
std::string differences_from_expected(const MpiJob& job, const std::vector<int>& ranks);

/// Runs the job untraced and traced. Empty if both succeed with the same lines of output, in any
/// order, and every rank's events are as expected; else it says what is wrong.
std::string surprises_in(JobSpec spec);

Outcome run_untraced(JobSpec spec);

/// Ranks print at the same time, so their lines come in any order.
Words sorted_lines(std::string_view text);

/// "stencil.c:12" of "/a/b/stencil.c:12".
std::string short_site(const std::string& site);

/// One line for each event, with the values of those keys that it has.
Words outline(const Rows& events, const Words& keys);

}  // namespace mpitap::test
