#include <catch2/catch.hpp>

#include "tests/support/mpi_job.hpp"

namespace mpitap::test {

TEST_CASE("each launcher starts one job of all its ranks") {
    const Mpi mpi = GENERATE(Mpi::mpich, Mpi::openmpi);
    const MpiJob job(
        {.program = "ring", .arguments = {"token"}, .ranks = 3, .mpi = mpi, .traced = false});
    const Outcome outcome = job.run();
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.out, Catch::Contains("rank 0 of 3 received 2"));
}

TEST_CASE("a command that times out is ended with all that it started") {
    const Scratch scratch;
    const Command stuck{{"sh", "-c", "setsid flock held sleep 100 & wait"},
                        {},
                        scratch.path(),
                        std::chrono::seconds(1)};
    CHECK_THROWS_WITH(run(stuck), Catch::Contains("timed out"));
    CHECK(run({{"flock", "-w", "30", scratch / "held", "true"}}).status == 0);
}

}  // namespace mpitap::test
