// Regions, pauses and the settings that choose what is recorded.
#include "merge/engine/open_trace.hpp"
#include "tests/jobs/checks.hpp"
#include "tests/support/operations.hpp"

namespace mpitap::test {
namespace {

JobSpec annotations(const std::string& scenario, const Environment& environment = {},
                    int ranks = 2) {
    return {.program = "annotations",
            .arguments = {scenario},
            .ranks = ranks,
            .environment = environment};
}

Words region_counts(const MpiJob& job) {
    Words counts = outline(job.table({"regions"}, "regions"), {"path", "calls"});
    std::sort(counts.begin(), counts.end());
    return counts;
}

}  // namespace

TEST_CASE("regions nest, also before Init and after Finalize, and copy their names") {
    JobSpec spec = annotations("nested", {}, 3);
    spec.mpi = GENERATE(Mpi::mpich, Mpi::openmpi);
    check_as_expected(spec);
}

TEST_CASE("the tree of regions has exact counts where ranks have different trees") {
    const MpiJob job(annotations("nested", {}, 3));
    REQUIRE(job.run().status == 0);
    CHECK(region_counts(job) ==
          Words{"main 3", "main/output 1", "main/step 6", "main/step/kernel 6"});
    CHECK(where(job.table({"regions"}, "regions"), "path", "main/output").at(0)["max_rank"] == "1");
}

TEST_CASE("each thread has its own regions") {
    const MpiJob job(annotations("threads"));
    check_unchanged(job);
    CHECK(region_counts(job) == Words{"main 2", "worker 800"});
}

TEST_CASE("bad use of regions harms neither the program nor the rest of the tree") {
    const MpiJob job(annotations("misuse", {}, 1));
    const Outcome outcome = job.run();
    CHECK(outcome.status == 0);
    CHECK(outcome.out == run_untraced(job.spec()).out);
    CHECK_THAT(region_counts(job), Catch::Contains(Words{"outer 1", "outer/good 3"}));

    const Outcome report = job.mpitap({"regions", job.traces()});
    const std::string all_said = outcome.err + report.out + report.err;
    CHECK(occurrences(all_said, "never begun") == 1);
    Words notices = sorted_lines(outcome.err + report.err);
    CHECK(std::unique(notices.begin(), notices.end()) == notices.end());
    CHECK(notices.size() < 8);
}

TEST_CASE("regions that are open at a crash are in the tree") {
    const MpiJob job(annotations("crash_in_region", {}, 1));
    job.run();
    CHECK(outline(job.events(), {"call", "name"}) ==
          Words{"MPI_Init", "mpitap_region_begin outer", "mpitap_region_begin good",
                "mpitap_region_end good", "mpitap_region_begin fatal"});
    CHECK_THAT(region_counts(job), Catch::VectorContains(std::string("outer/good 1")));
}

TEST_CASE("pauses nest, and a library's pause does not undo the program's Pcontrol") {
    JobSpec spec = annotations("switches");
    spec.mpi = GENERATE(Mpi::mpich, Mpi::openmpi);
    check_as_expected(spec);
}

TEST_CASE("Pcontrol(2) flushes") {
    const MpiJob job(annotations("switches", {}, 1));
    REQUIRE(job.run().status == 0);
    const std::string dump = job.text({"dump", "--format", "jsonl"});
    const std::string last_calls = dump.substr(dump.rfind("MPI_Barrier"));
    CHECK(last_calls.find("mpitap_flush") < last_calls.find("MPI_Finalize"));
}

TEST_CASE("what was made or posted before a late start is known after it") {
    const MpiJob job(annotations("late_start", {{"MPITAP_START", "paused"}}, 3));
    check_unchanged(job);
    const Rows events = job.events();
    CHECK(where(events, "call", "MPI_Barrier").empty());
    CHECK(where(events, "call", "MPI_Irecv").empty());
    const Rows sends = where(events, "call", "MPI_Send");
    const std::string comm = sends.at(0)["comm"];
    CHECK(comm != "0");
    CHECK_THAT(outline(sends, {"rank", "peer", "comm"}),
               Catch::UnorderedEquals(Words{"0 1 " + comm, "1 2 " + comm, "2 0 " + comm}));
    const Row wait = where(where(events, "call", "MPI_Wait"), "rank", "0").at(0);
    CHECK(outline(wait.list("completed"), {"peer", "received_bytes"}) == Words{"2 8"});
}

TEST_CASE("messages are matched across pauses that ranks enter at different moments") {
    JobSpec spec = annotations("uneven_pause");
    spec.mpi = GENERATE(Mpi::mpich, Mpi::openmpi);
    const MpiJob job(spec);
    check_unchanged(job);

    std::map<std::int64_t, std::int64_t> sizes;
    for (const auto& [send, receive] :
         messages_of(operations_of(*engine::open_trace(job.traces())))) {
        sizes[send.bytes()] = receive.bytes();
    }

    std::map<std::int64_t, std::int64_t> wholly_recorded;
    for (int size = 1; size <= 40; size = size == 9 ? 30 : size + 1) {
        wholly_recorded[size] = size;
    }
    CHECK(sizes == wholly_recorded);
}

TEST_CASE("MPITAP_RANKS leaves the other ranks with only their start and end") {
    const MpiJob job({.program = "communicators",
                      .arguments = {"everything"},
                      .ranks = 4,
                      .environment = {{"MPITAP_RANKS", "0, 2-3"}}});
    check_unchanged(job);
    CHECK_THAT(differences_from_expected(job, {0, 2, 3}), Catch::Equals(""));
    CHECK(outline(where(job.events(), "rank", "1"), {"call"}) == Words{"MPI_Init", "MPI_Finalize"});
}

TEST_CASE("MPITAP_LEVEL=regions records no communication") {
    const MpiJob job(annotations("nested", {{"MPITAP_LEVEL", "Regions"}}));
    check_unchanged(job);
    CHECK(where(job.events(), "call", "MPI_Barrier").empty());
    CHECK(region_counts(job) ==
          Words{"main 2", "main/output 1", "main/step 3", "main/step/kernel 3"});
}

TEST_CASE("MPITAP_CALLERS tells apart the callers of one site") {
    const MpiJob job(annotations("through_a_library", {{"MPITAP_CALLERS", "2"}}, 1));
    check_unchanged(job);
    const Rows barriers = where(job.events(), "call", "MPI_Barrier");
    REQUIRE(outline(barriers, {"site"}) == Words(2, site_of("annotations.c", "shared by both")));
    CHECK_THAT(barriers[0]["callers"],
               Catch::EndsWith(site_of("annotations.c", "first caller") + "\"]"));
    CHECK_THAT(barriers[1]["callers"],
               Catch::EndsWith(site_of("annotations.c", "second caller") + "\"]"));
}

TEST_CASE("the example's variants print one result, and show their sections") {
    const MpiJob slow({.program = "stencil", .arguments = {"slow", "10"}, .ranks = 3});
    const MpiJob fast({.program = "stencil", .arguments = {"fast", "10"}, .ranks = 3});
    const Outcome outcome = slow.run();
    CHECK_THAT(outcome.out, Catch::StartsWith("after 10 steps"));
    CHECK(fast.run().out == outcome.out);
    CHECK(region_counts(slow) == Words{"check 3", "step 30", "step/await halo 30",
                                       "step/compute 30", "step/post halo 30"});
}

}  // namespace mpitap::test
