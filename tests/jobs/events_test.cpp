// Whole dumps against the events that each program lists for itself; see programs/expect.h.
#include <filesystem>

#include "tests/jobs/checks.hpp"

namespace mpitap::test {
namespace {

void check(Mpi mpi, const std::string& program, const std::string& scenario, int ranks) {
    check_as_expected({.program = program, .arguments = {scenario}, .ranks = ranks, .mpi = mpi});
}

void check_on_any_ring(Mpi mpi, int ranks) {
    for (const char* program : {"point_to_point", "requests", "collectives"}) {
        check(mpi, program, "everything", ranks);
    }
}

void check_objects(Mpi mpi) {
    check(mpi, "communicators", "everything", 4);
    check(mpi, "collectives", "between_groups", 4);
    check(mpi, "collectives", "neighborhoods", 3);
    check(mpi, "windows_and_files", "windows", 3);
    check(mpi, "windows_and_files", "files", 2);
}

void check_mpi_4(Mpi mpi) {
    check(mpi, "mpi4", "additions", 3);
    check(mpi, "mpi4", "session", 2);
}

void check_spawn(Mpi mpi) {
    const MpiJob job({.program = "spawn",
                      .ranks = 1,
                      .mpi = mpi,
                      .environment = {{"OMPI_MCA_btl", "self,vader,tcp"},
                                      {"OMPI_MCA_btl_tcp_if_include", "lo"}}});
    const Outcome outcome = job.run();
    REQUIRE(outcome.out == "the children count 2\n");

    std::map<std::size_t, Words> by_size;
    for (const auto& folder : std::filesystem::directory_iterator(job.traces())) {
        const Rows events =
            parse_events(job.mpitap({"dump", "--format", "jsonl", folder.path()}).out);
        by_size[where(events, "call", "MPI_Init").size()] =
            outline(where(events, "rank", "0"), {"call", "sent_bytes", "received_bytes"});
    }
    CHECK(by_size[1] ==
          Words{"MPI_Init", "MPI_Comm_spawn", "MPI_Recv 4", "MPI_Comm_disconnect", "MPI_Finalize"});
    CHECK(by_size[2] ==
          Words{"MPI_Init", "MPI_Reduce 4 4", "MPI_Send 4", "MPI_Comm_disconnect", "MPI_Finalize"});
}

}  // namespace

TEST_CASE("MPICH: messages, requests and collectives on 1 to 4 ranks") {
    check_on_any_ring(Mpi::mpich, GENERATE(1, 2, 3, 4));
}

TEST_CASE("Open MPI: messages, requests and collectives on 1 to 4 ranks") {
    check_on_any_ring(Mpi::openmpi, GENERATE(1, 2, 3, 4));
}

TEST_CASE("MPICH: communicators, topologies, windows and files") { check_objects(Mpi::mpich); }

TEST_CASE("Open MPI: communicators, topologies, windows and files") { check_objects(Mpi::openmpi); }

TEST_CASE("MPICH: large counts, Isendrecv, partitions and sessions") { check_mpi_4(Mpi::mpich); }

TEST_CASE("Open MPI: spawned ranks get a job folder of their own") { check_spawn(Mpi::openmpi); }

TEST_CASE("a message of over 4 GiB keeps its size") {
    check(GENERATE(Mpi::mpich, Mpi::openmpi), "point_to_point", "over_4_gib", 2);
}

TEST_CASE("MPICH 5 gives the same events, also through the standard ABI") {
    const Mpi mpi = GENERATE(Mpi::mpich5, Mpi::abi);
    if (is_installed(mpi)) {
        check_on_any_ring(mpi, 3);
        check_objects(mpi);
        check_mpi_4(mpi);
        check_spawn(mpi);
    }
}

TEST_CASE("Open MPI 5 gives the same events") {
    if (is_installed(Mpi::openmpi5)) {
        check_on_any_ring(Mpi::openmpi5, 3);
        check_objects(Mpi::openmpi5);
        check_spawn(Mpi::openmpi5);
    }
}

TEST_CASE("a dump that differs from its expectations is noticed") {
    const MpiJob job({.program = "bindings", .arguments = {"everything"}});
    REQUIRE(job.run().status == 0);
    REQUIRE(differences_from_expected(job, {0, 1}).empty());

    const auto [right, wrong] = GENERATE(table<std::string, std::string>({
        {"sent_bytes=8", "sent_bytes=9"},
        {" op=MPI_SUM", ""},
        {"request=$receive2", "request=$receive1"},
        {"new_comm=@reversed", "new_comm=@other"},
        {"site=bindings.c:", "site=bindings.c:1"},
    }));
    std::string expected = read_file(job.folder() / "expected-1");
    write_file(job.folder() / "expected-1",
               expected.replace(expected.find(right), right.size(), wrong));
    CHECK_THAT(differences_from_expected(job, {0, 1}), Catch::StartsWith("rank 1: "));
}

}  // namespace mpitap::test
