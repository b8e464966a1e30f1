// Programs that use the dynamic loader: to hear its errors, or to reach MPI past the preload.
#include "tests/jobs/checks.hpp"

namespace mpitap::test {
namespace {

void check_solver_is_traced(const MpiJob& job) {
    check_unchanged(job);
    const Rows events = job.events();
    CHECK(events.size() == 204);
    const Rows barriers = where(events, "call", "MPI_Barrier");
    REQUIRE(barriers.size() == 200);
    CHECK(short_site(barriers[0]["site"]) == site_of("special/solver.c", "MPI_Barrier"));
    CHECK(notices_of(job).empty());
}

}  // namespace

TEST_CASE("a first call neither clears dlerror nor frees its message") {
    check_unchanged(MpiJob({.program = "loader",
                            .arguments = {GENERATE("pending_error", "held_error")},
                            .ranks = 1,
                            .mpi = GENERATE(Mpi::mpich, Mpi::openmpi),
                            .environment = {{"MPITAP_CALLERS", GENERATE("1", "3")}},
                            .yields = false}));  // that preload uses dlsym
}

TEST_CASE("a plug-in that is loaded with RTLD_DEEPBIND is traced") {
    const Mpi mpi = GENERATE(Mpi::mpich, Mpi::openmpi);
    const std::string plugin = preload_path("solver_" + name_of(mpi));
    SECTION("in an MPI program") {
        check_solver_is_traced(
            MpiJob({.program = "loader", .arguments = {"deep_binding", plugin}, .mpi = mpi}));
    }
    SECTION("when it brings MPI with it") {
        check_solver_is_traced(
            MpiJob({.program = program_path("solver_host"), .arguments = {plugin}, .mpi = mpi}));
    }
}

TEST_CASE("functions that are taken from a handle to the MPI library are traced") {
    const MpiJob job({.program = "/usr/bin/python3",
                      .arguments = {"-B", source_path("tests/programs/special/handles.py"),
                                    GENERATE("global", "local")}});
    check_unchanged(job);
    const Rows events = job.events({"--ranks", "1"});
    REQUIRE(outline(events, {"call"}) == Words{"MPI_Init", "MPI_Barrier", "MPI_Finalize"});
    CHECK(short_site(events[1]["site"]) == site_of("special/handles.py", "MPI_Barrier"));
}

TEST_CASE("the trace says that a second MPI library is out of sight") {
    const MpiJob job(
        {.program = "loader", .arguments = {"second_mpi", preload_path("solver_openmpi")}});
    check_unchanged(job);
    CHECK_THAT(notices_of(job), Catch::Contains("ranks 0-1: an MPI library could not be"));
}

TEST_CASE("the trace names the program's MPI functions that the tracer does not know") {
    const MpiJob job({.program = "extension", .mpi = Mpi::openmpi});
    check_unchanged(job);
    CHECK_THAT(notices_of(job), Catch::Contains("refers to MPIX_Barrier_init, which"));
}

}  // namespace mpitap::test
