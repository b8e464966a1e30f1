// When the tracer is in trouble the job goes on, one line says so, and what was lost is marked.
#include <sys/resource.h>

#include <filesystem>

#include "merge/engine/open_trace.hpp"
#include "tests/jobs/checks.hpp"
#include "tests/support/busy_rounds.hpp"

namespace mpitap::test {
namespace {

namespace fs = std::filesystem;

constexpr int busy_ranks = 3;
constexpr std::int64_t rounds = 40000;
constexpr std::int64_t all_calls = rounds * BusyRank::calls_per_round;

JobSpec busy(const Environment& environment = {}) {
    return {.program = "busy",
            .arguments = {"rounds", std::to_string(rounds)},
            .ranks = busy_ranks,
            .environment = environment,
            .preloads = {preload_path("bad_disk")},
            .yields = false};
}

void start_fault(const MpiJob& job, const std::string& fault) {
    write_file(job.folder() / fault, "");
}

/// Returns the tracer's complaints. `half_way` is called while all ranks stand still.
Words run_to_the_end(
    const MpiJob& job, const std::function<void(ChildProcess&)>& half_way = [](ChildProcess&) {}) {
    ChildProcess process = job.start();
    process.await_output("ready", busy_ranks);
    half_way(process);
    write_file(job.folder() / "go", "");
    const Outcome outcome = process.wait();
    INFO(outcome.out << outcome.err);
    REQUIRE(outcome.status == 0);
    CHECK(occurrences(outcome.out, "the sum " + std::to_string(rounds * (rounds - 1) / 2)) ==
          busy_ranks);
    CHECK(complaints(outcome) == lines_of(outcome.err));
    return complaints(outcome);
}

void check_one_line(const Words& said, const std::string& cause) {
    CAPTURE(said);
    REQUIRE(said.size() == 1);
    CHECK_THAT(said[0], Catch::Contains(cause));
}

void check_nothing_lost(const MpiJob& job) {
    const auto trace = engine::open_trace(job.traces());
    const std::vector<BusyRank> counts = count_rounds(*trace);
    REQUIRE(counts.size() == busy_ranks);
    for (int rank = 0; rank < busy_ranks; ++rank) {
        CHECK(counts[rank].returned == all_calls);
        CHECK(counts[rank].breaks == 0);
        CHECK(trace->job().ranks[rank].gaps.empty());
    }
}

/// The newest events are there, and so many in all; each break in them has a gap.
void check_loss_is_marked(const MpiJob& job, std::int64_t fewest_calls) {
    const auto trace = engine::open_trace(job.traces());
    const std::vector<BusyRank> counts = count_rounds(*trace);
    REQUIRE(counts.size() == busy_ranks);
    for (int rank = 0; rank < busy_ranks; ++rank) {
        CHECK(counts[rank].finalized);
        CHECK(counts[rank].returned >= fewest_calls);
        CHECK(counts[rank].returned < all_calls);
        CHECK(counts[rank].breaks >= 1);
        CHECK(counts[rank].breaks <= std::ssize(trace->job().ranks[rank].gaps));
    }
    CHECK_THAT(job.mpitap({"summary", job.traces()}).err, Catch::Contains("lost"));
}

std::vector<fs::path> files_of(const MpiJob& job, const std::string& extension) {
    std::vector<fs::path> files;
    for (const auto& entry : fs::recursive_directory_iterator(job.traces())) {
        if (entry.path().extension() == extension) {
            files.push_back(entry.path());
        }
    }
    return files;
}

}  // namespace

TEST_CASE("a healthy job says nothing, and leaves one file for each rank") {
    const MpiJob job(busy());
    CHECK(run_to_the_end(job).empty());
    check_nothing_lost(job);
    CHECK(files_of(job, ".events").size() == busy_ranks);
    CHECK(files_of(job, ".vector").empty());
}

TEST_CASE("an unwritable folder") {
    const MpiJob job(busy());
    start_fault(job, "unwritable");
    check_one_line(run_to_the_end(job), "Permission denied");
}

TEST_CASE("a file in the place of the folder") {
    const MpiJob job(busy());
    write_file(job.traces(), "the user's");
    check_one_line(run_to_the_end(job), "mpitap-traces");
    CHECK(read_file(job.traces()) == "the user's");
}

TEST_CASE("a disk that is full, or a quota that is used up") {
    const std::string fault = GENERATE("full", "over_quota");
    const std::string cause = fault == "full" ? "No space left" : "quota exceeded";
    const MpiJob job(busy());
    SECTION("from the start") {
        start_fault(job, fault);
        check_one_line(run_to_the_end(job), cause);
    }
    SECTION("from half-way") {
        check_one_line(run_to_the_end(job, [&](ChildProcess&) { start_fault(job, fault); }), cause);
        check_loss_is_marked(job, all_calls / 3);
    }
}

TEST_CASE("below the reserve of free space only the newest events are kept, until there is room") {
    const MpiJob job(busy());
    start_fault(job, "nearly_full");
    const bool is_cleaned_up = GENERATE(false, true);
    const Words said = run_to_the_end(job, [&](ChildProcess&) {
        if (is_cleaned_up) {
            fs::remove(job.folder() / "nearly_full");
        }
    });
    check_one_line(said, "nearly full");
    check_loss_is_marked(job, is_cleaned_up ? all_calls / 2 : 1000);
}

TEST_CASE("the reserve can be lowered") {
    const MpiJob job(busy({{"MPITAP_RESERVE_MIB", "100"}}));
    start_fault(job, "nearly_full");
    CHECK(run_to_the_end(job).empty());
    check_nothing_lost(job);
}

TEST_CASE("a file-size limit raises no SIGXFSZ") {
    const MpiJob job(busy());
    const Words said = run_to_the_end(job, [&](ChildProcess& process) {
        const rlimit limit{1000, 1000};
        for (int rank = 0; rank < busy_ranks; ++rank) {
            REQUIRE(prlimit(process_of_rank(process, rank), RLIMIT_FSIZE, &limit, nullptr) == 0);
        }
    });
    check_one_line(said, "File too large");
    check_loss_is_marked(job, all_calls / 3);
}

TEST_CASE("a file-size limit too small for the static vector") {
    JobSpec spec = busy();
    spec.arguments = Words{"--fsize=200000", program_path(spec.program), "rounds", "100"};
    spec.program = "/usr/bin/prlimit";
    spec.ranks = 0;
    spec.environment["UCX_TLS"] = "self";
    const MpiJob job(spec);
    write_file(job.folder() / "go", "");
    const Outcome outcome = job.run();
    CHECK(outcome.status == 0);
    check_one_line(complaints(outcome), "File too large");
    CHECK(count_rounds(*engine::open_trace(job.traces())).at(0).returned == 600);
}

TEST_CASE("a file system that cannot map files costs a clean job nothing") {
    const MpiJob job(busy({{"UCX_MEM_EVENTS", "no"}}));  // UCX would patch over bad_disk's mmap
    start_fault(job, "unmappable");
    check_one_line(run_to_the_end(job), "cannot map");
    check_nothing_lost(job);
}

TEST_CASE("the folder is deleted during the run") {
    const MpiJob job(busy());
    check_one_line(run_to_the_end(job, [&](ChildProcess&) { fs::remove_all(job.traces()); }),
                   "deleted");
    check_loss_is_marked(job, all_calls / 2);
    CHECK(short_site(job.events({"--call", "MPI_Isend", "--ranks", "0"}).at(0)["site"]) ==
          site_of("busy.c", "MPI_Isend("));
}

TEST_CASE("files are truncated during the run, with no SIGBUS") {
    const std::string extension = GENERATE(".vector", ".events");
    const std::uintmax_t bytes = GENERATE(0, 1000, 70000);
    CAPTURE(extension, bytes);
    JobSpec spec = busy();
    spec.mpi = GENERATE(Mpi::mpich, Mpi::openmpi);
    const MpiJob job(spec);
    const Words said = run_to_the_end(job, [&](ChildProcess&) {
        for (const fs::path& file : files_of(job, extension)) {
            fs::resize_file(file, std::min(bytes, fs::file_size(file) / 2));
        }
    });
    check_one_line(said, "cut");
    check_loss_is_marked(job, all_calls / 3);
}

TEST_CASE("a bad setting is named once, and its default is used") {
    const auto [name, value] = GENERATE(table<std::string, std::string>({
        {"MPITAP_LEVEL", "everything"},
        {"MPITAP_RANKS", "3-x"},
        {"MPITAP_START", "later"},
        {"MPITAP_CALLERS", "-1"},
        {"MPITAP_RESERVE_MIB", "99999999999999999999"},
    }));
    const MpiJob job(busy({{name, value}}));
    check_one_line(run_to_the_end(job), name);
    check_nothing_lost(job);
}

TEST_CASE("a second job in the same folder neither overwrites nor mixes with the first") {
    const Scratch shared;
    const Mpi mpi = GENERATE(Mpi::mpich, Mpi::openmpi);
    for (const int size : {2, 3, 2}) {
        const MpiJob job({.program = "ring",
                          .arguments = {"token"},
                          .ranks = size,
                          .mpi = mpi,
                          .environment = {{"MPITAP_DIR", shared.path()}}});
        REQUIRE(job.run().status == 0);
        CHECK(std::ssize(job.events()) == 3L * size);
    }
    CHECK(std::distance(fs::directory_iterator(shared.path()), {}) == 3);
}

}  // namespace mpitap::test
