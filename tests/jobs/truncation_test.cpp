// The tracer wants the statuses that a program ignores, and that must not change what MPI does.
#include "tests/jobs/checks.hpp"

namespace mpitap::test {
namespace {

void check_truncation(Mpi mpi) {
    const MpiJob job({.program = "truncation", .arguments = {"every_way"}, .mpi = mpi});
    check_unchanged(job);
    const Rows waits = job.events({"--call", "MPI_Waitall"});
    REQUIRE(waits.size() == 4);
    for (const Row& wait : waits) {
        CHECK(outline(wait.list("completed"), {"peer", "tag"}) == Words{"1 7"});
    }
}

}  // namespace

TEST_CASE("a truncated receive with ignored statuses ends as it does untraced") {
    check_truncation(GENERATE(Mpi::mpich, Mpi::openmpi));
}

TEST_CASE("a truncated receive with ignored statuses ends as it does untraced, on newer MPIs") {
    if (const Mpi mpi = GENERATE(Mpi::mpich5, Mpi::openmpi5); is_installed(mpi)) {
        check_truncation(mpi);
    }
}

}  // namespace mpitap::test
