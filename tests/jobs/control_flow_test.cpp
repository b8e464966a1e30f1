// Programs whose calls do not simply follow each other: fibres, jumps, signals and forks.
#include <filesystem>

#include "tests/jobs/checks.hpp"
#include "tests/jobs/under_run.hpp"

namespace mpitap::test {
namespace {

std::int64_t end_of(const Row& event) { return event.number("end_ns"); }

void check_threads_never_overlap(const Rows& events) {
    std::map<std::string, std::int64_t> busy_until;
    for (const Row& event : events) {
        if (event["call"].starts_with("MPI_") && !event.has("nested")) {
            CHECK(event.number("start_ns") >= busy_until[event["thread"]]);
            busy_until[event["thread"]] = end_of(event);
        }
    }
}

JobSpec jumps(const std::string& scenario, Mpi mpi = Mpi::mpich) {
    return {.program = "jumps", .arguments = {scenario}, .ranks = 1, .mpi = mpi};
}

const Words calls_of_forked_rank{"mpitap_region_begin whole",
                                 "mpitap_region_begin set-up",
                                 "mpitap_region_end set-up",
                                 "mpitap_count forks",
                                 "MPI_Init",
                                 "MPI_Barrier"};

}  // namespace

TEST_CASE("fibres that yield inside a call each have a thread of the trace") {
    const std::string scenario = GENERATE("rising_stacks", "falling_stacks", "within_own_stack",
                                          "switched_by_jumps", "moved_to_another_thread");
    CAPTURE(scenario);
    const MpiJob job({.program = "fibres", .arguments = {scenario}, .ranks = 1});
    CHECK(job.run().out == "the sum is 4950\n");
    const Rows events = job.events();
    CHECK(events.size() == 204);
    CHECK(where(events, "call", "MPI_Send").size() == 100);
    const Rows receives = where(events, "call", "MPI_Recv");
    REQUIRE(receives.size() == 100);
    for (int tag = 0; tag < 100; ++tag) {
        CHECK(outline({receives[tag]}, {"thread", "tag", "received_bytes", "error", "nested"}) ==
              Words{std::to_string(tag) + " " + std::to_string(tag) + " 4"});
    }
    CHECK(outline(where(events, "name", "start"), {"thread"}) == Words{"0", "0"});
    check_threads_never_overlap(events);
    CHECK(notices_of(job).empty());
}

TEST_CASE("a call that is left by longjmp ends at the jump") {
    const JobSpec spec = jumps("from_error_handler", GENERATE(Mpi::mpich, Mpi::openmpi));
    const MpiJob job(spec);
    check_unchanged(job);
    CHECK_THAT(differences_from_expected(job, {0}), Catch::Equals(""));
    const Rows events = job.events();
    CHECK(events.at(2).number("start_ns") - end_of(events.at(1)) >= 99'000'000);  // it sleeps
}

TEST_CASE("a jump within a callback ends no call") {
    check_as_expected(jumps("within_error_handler"));
}

TEST_CASE("a request outlives a wait that is left by longjmp") {
    check_as_expected(jumps("out_of_a_wait"));
}

TEST_CASE("a poll that is left by longjmp is an event after the fold") {
    const MpiJob job(jumps("after_polls"));
    check_unchanged(job);
    CHECK(outline(job.events({"--call", "MPI_Test"}), {"repeats", "error"}) ==
          Words{"3", "exception"});
}

TEST_CASE("a call that is left unseen has no duration, and the trace says so") {
    const MpiJob job(jumps("by_setcontext"));
    check_unchanged(job);
    const Rows events = job.events();
    REQUIRE(outline(events, {"call"}) ==
            Words{"MPI_Init", "MPI_Send", "MPI_Barrier", "MPI_Finalize"});
    CHECK(end_of(events[1]) == events[1].number("start_ns"));
    CHECK_THAT(notices_of(job), Catch::Contains("left a call of MPI_Send at an unknown time"));
}

TEST_CASE("callbacks are recorded however deeply they nest") {
    const MpiJob job(jumps("deep_callbacks"));
    check_unchanged(job);
    CHECK(job.events({"--call", "MPI_Comm_free"}).size() == 50);
    check_threads_never_overlap(job.events());
}

TEST_CASE("the trace says that a signal handler's calls were lost inside the tracer") {
    JobSpec spec = jumps("interrupted_tracer");
    spec.preloads = {preload_path("interrupter")};
    const MpiJob job(spec);
    REQUIRE(job.run().status == 0);
    CHECK_THAT(notices_of(job), Catch::Contains("interrupted the tracer are lost"));
}

TEST_CASE("of a process and its forked child, the one that starts MPI is the rank") {
    const std::string scenario =
        GENERATE("child_is_the_rank", "grandchild_is_the_rank", "parent_is_the_rank");
    const int ranks = GENERATE(0, 2);
    CAPTURE(scenario, ranks);
    const MpiJob job({.program = "forks", .arguments = {scenario}, .ranks = ranks});
    check_unchanged(job);
    for (int rank = 0; rank < std::max(ranks, 1); ++rank) {
        CHECK(outline(job.events({"--ranks", std::to_string(rank)}), {"call", "name"}) ==
              calls_of_forked_rank + Words{"MPI_Finalize", "mpitap_region_end whole"});
    }
    CHECK(notices_of(job).empty());
}

TEST_CASE("a forked rank that is killed keeps its calls") {
    const MpiJob job({.program = "forks", .arguments = {"child_is_killed"}, .ranks = 0});
    CHECK(job.run().status == 1);
    CHECK(outline(job.events(), {"call", "name"}) == calls_of_forked_rank);
}

TEST_CASE("run leaves only the trace of a forked rank") {
    const MpiJob job({.program = "forks", .arguments = {"child_is_the_rank"}, .traced = false});
    run_successfully(under_run(job));
    CHECK(std::filesystem::is_empty(job.traces()));
    CHECK(std::filesystem::exists(job.folder() / "forks.mpitap"));
}

}  // namespace mpitap::test
