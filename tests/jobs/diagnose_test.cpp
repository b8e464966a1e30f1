#include <catch2/catch.hpp>
#include <csignal>

#include "tests/support/mpi_job.hpp"

namespace mpitap::test {
namespace {

using Catch::Contains;

/// Waits until the running job's ranks are in these states, such as "blocked,MPI_Recv".
void await_states(ChildProcess& process, const MpiJob& job, const Words& wanted) {
    process.await([&] {
        const Outcome outcome = job.mpitap({"diagnose", "--format", "csv", job.traces()});
        const Words lines = lines_of(outcome.out);
        bool all_there = outcome.status == 0 && lines.size() == wanted.size() + 1;
        for (std::size_t rank = 0; all_there && rank < wanted.size(); ++rank) {
            all_there = lines[rank + 1].starts_with(std::to_string(rank) + "," + wanted[rank]);
        }
        return all_there;
    });
}

TEST_CASE("a deadlock is found while the job runs, and after it is killed") {
    const Mpi mpi = GENERATE(Mpi::mpich, Mpi::openmpi);
    const MpiJob job({.program = "hangs", .arguments = {"ring"}, .ranks = 3, .mpi = mpi});
    ChildProcess process = job.start();
    await_states(process, job, Words(3, "blocked,MPI_Recv"));
    for (const bool is_running : {true, false}) {
        const Rows ranks = job.table({"diagnose"}, "ranks");
        CHECK(ranks.at(2)["site"].ends_with(site_of("hangs.c", "all receive first")));
        CHECK(ranks.at(2)["waits_for"] == "[0]");
        CHECK(ranks.at(2)["duration_is_exact"] == (is_running ? "true" : "false"));
        CHECK(job.table({"diagnose"}, "deadlocks").at(0)["ranks"] == "[0,1,2]");
        if (is_running) {
            process.signal(SIGTERM);
            process.wait();
        }
    }
}

TEST_CASE("each kind of hang is explained") {
    const auto diagnosis = [](const char* scenario, const Words& states) {
        const MpiJob job({.program = "hangs",
                          .arguments = {scenario},
                          .ranks = static_cast<int>(states.size())});
        ChildProcess process = job.start();
        await_states(process, job, states);
        CHECK(job.table({"diagnose"}, "deadlocks").size() == 1);
        return job.mpitap({"diagnose", "--format", "json", job.traces()}).out;
    };
    CHECK_THAT(diagnosis("head_to_head", Words(2, "blocked,MPI_Send")),
               Contains(site_of("hangs.c", "too large to buffer")));
    CHECK_THAT(
        diagnosis("wrong_tag", {"blocked,MPI_Barrier", "blocked,MPI_Wait", "blocked,MPI_Barrier"}),
        Contains(site_of("hangs.c", "// tag 8") + " on rank 1 expects tag 8"));
    CHECK_THAT(diagnosis("wrong_order", {"blocked,MPI_Bcast", "blocked,MPI_Barrier"}),
               Contains("rank 0 called MPI_Bcast") && Contains("rank 1 called MPI_Barrier"));
    CHECK_THAT(diagnosis("missed_fence", {"blocked,MPI_Recv", "blocked,MPI_Win_fence"}),
               Contains("waits for rank 1 in MPI_Win_fence"));
}

TEST_CASE("waiting for a slow rank is no deadlock, and looking does not disturb the job") {
    const MpiJob job({.program = "hangs", .arguments = {"slow"}, .ranks = 3});
    ChildProcess process = job.start();
    await_states(process, job,
                 {"outside_mpi,MPI_Init", "polling,MPI_Test", "blocked,MPI_Allreduce"});
    CHECK(job.table({"diagnose"}, "ranks").at(2)["waits_for"] == "[0,1]");
    CHECK(job.table({"diagnose"}, "deadlocks").empty());
    write_file(job.folder() / "go", "");
    CHECK(process.wait().status == 0);
    CHECK(where(job.table({"diagnose"}, "ranks"), "state", "finished").size() == 3);
}

TEST_CASE("no snapshot of a healthy job shows a deadlock") {
    const MpiJob job({.program = "hangs", .arguments = {"healthy"}});
    ChildProcess process = job.start();
    process.await([&] {
        return occurrences(job.mpitap({"dump", job.traces()}).out, "MPI_Allreduce") > 10;
    });
    for (int look = 0; look < 10; ++look) {
        CHECK(job.table({"diagnose"}, "deadlocks").empty());
    }
    write_file(job.folder() / "go", "");
    CHECK(process.wait().status == 0);
}

TEST_CASE("a death is explained as far as the trace shows it") {
    const auto [how, state, note] =
        GENERATE(table<std::string, std::string, std::string>({{"abort", "aborted", "code 42"},
                                                               {"bad_rank", "failed", ""},
                                                               {"exit", "exited", "status 3"},
                                                               {"vanish", "outside_mpi", ""}}));
    CAPTURE(how);
    const MpiJob job({.program = "hangs", .arguments = {"dies", how}});
    ChildProcess process = job.start();
    await_states(process, job, {"blocked,MPI_Recv", "outside_mpi"});
    write_file(job.folder() / "go", "");
    process.wait();
    const Rows ranks = job.table({"diagnose"}, "ranks");
    CHECK(ranks.at(0)["waits_for"] == "[1]");
    CHECK(ranks.at(1)["state"] == state);
    CHECK_THAT(ranks.at(1)["note"], Contains(note));
    CHECK(job.table({"diagnose"}, "deadlocks").empty());
}

}  // namespace
}  // namespace mpitap::test
