// `mpitap merge` and `mpitap info` as commands, alone and under a launcher.
#include <algorithm>
#include <catch2/catch.hpp>
#include <filesystem>
#include <set>
#include <thread>

#include "tests/support/mpi_job.hpp"
#include "tests/support/synthetic_job.hpp"

namespace mpitap::test {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;
using Names = std::set<std::string>;

struct Folder : Scratch {
    explicit Folder(const SyntheticOptions& options) { SyntheticJob(options).write(*this / "job"); }

    Outcome shell(const Words& words, const Environment& environment = {}) const {
        return run({words, environment, path()});
    }
    Outcome mpitap(const Words& arguments) const {
        return shell(Words{utility_path()} + arguments);
    }

    /// What a killed merge leaves is removed a moment later.
    [[nodiscard]] Names names() const {
        for (int attempt = 0;; ++attempt) {
            Names found;
            for (const auto& entry : fs::directory_iterator(path())) {
                found.insert(entry.path().filename());
            }
            if (!found.begin()->starts_with('.') || attempt == 1000) {
                return found;
            }
            std::this_thread::sleep_for(std::chrono::milliseconds(20));
        }
    }
};

const Words merge_job{utility_path(), "merge", "job", "-o", "out.mpitap"};
/// Long enough for three slices.
const SyntheticOptions long_job{.steps = 300'000};
/// Wide enough for a pass over groups.
const SyntheticOptions wide_job{.pattern = Pattern::stencil, .ranks = 300, .steps = 120};

TEST_CASE("merge: a default name replaces only an earlier merge of the same run") {
    const Folder folder({});
    REQUIRE(folder.mpitap({"merge", "job"}).status == 0);
    REQUIRE(folder.mpitap({"merge", "job"}).status == 0);
    CHECK(folder.names() == Names{"job", "synthetic.mpitap"});
    const std::string first = read_file(folder / "synthetic.mpitap");

    SyntheticJob({.seed = 2}).write(folder / "mpitap-traces/other");
    CHECK_THAT(folder.mpitap({"merge"}).err, Contains("wrote synthetic-2.mpitap"));
    CHECK((read_file(folder / "synthetic.mpitap") == first));
}

TEST_CASE("merge: what is no place for a merged file is refused") {
    const Folder folder({});
    const std::string input = fs::directory_iterator(folder / "job")->path();
    CHECK(folder.mpitap({"merge", "job", "-o", input}).status == 2);
    CHECK(folder.mpitap({"merge", "job", "-o", "job"}).status == 2);
    const Outcome nowhere = folder.mpitap({"merge", "job", "-o", "none/out.mpitap"});
    CHECK(nowhere.status == 1);
    CHECK_THAT(nowhere.err, Contains("cannot write in none: No such file"));
    CHECK(folder.names() == Names{"job"});
}

TEST_CASE("merge: a kill or a full disk leaves the inputs and the earlier output as they were") {
    const Folder folder({});
    REQUIRE(folder.shell(merge_job).status == 0);
    const std::string earlier = read_file(folder / "out.mpitap").substr(0, 100);
    write_file(folder / "out.mpitap", earlier);
    const std::string preload = preload_path("failing_merge");
    SECTION("kill") {
        CHECK(folder.shell(merge_job, {{"LD_PRELOAD", preload}, {"FAILURE", "kill"}}).status ==
              137);
    }
    SECTION("full disk") {
        const Outcome outcome = folder.shell(merge_job, {{"LD_PRELOAD", preload}});
        CHECK(outcome.status == 1);
        CHECK_THAT(outcome.err, Contains("No space left on device"));
    }
    SECTION("file-size limit") {
        CHECK_THAT(folder.shell(Words{"prlimit", "--fsize=2000"} + merge_job).err,
                   Contains("File too large"));
    }
    CHECK(folder.names() == Names{"job", "out.mpitap"});
    CHECK((read_file(folder / "out.mpitap") == earlier));
    CHECK_THAT(folder.shell(merge_job).err, Contains("4,004 events"));
}

TEST_CASE("merge: threads and MPI ranks write the same bytes, within few open files") {
    const Folder folder(GENERATE(long_job, wide_job));
    REQUIRE(folder.shell(Words{"prlimit", "--nofile=32"} + merge_job + Words{"-j", "1"}).status ==
            0);
    const std::string alone = read_file(folder / "out.mpitap");
    for (const Words& command :
         {merge_job + Words{"-j", "2"}, Words{"mpiexec.mpich", "-n", "2"} + merge_job,
          Words{"mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "3"} +
              merge_job}) {
        fs::remove(folder / "out.mpitap");
        const Outcome outcome = folder.shell(command);
        CAPTURE(command, outcome.err);
        REQUIRE(outcome.status == 0);
        CHECK(occurrences(outcome.err, "wrote out.mpitap") == 1);
        CHECK((read_file(folder / "out.mpitap") == alone));
        CHECK(folder.names() == Names{"job", "out.mpitap"});
    }
}

TEST_CASE("merge: a worker's failure ends the merge and leaves no output") {
    const Folder folder(long_job);
    const std::string failure = GENERATE("kill", "full");
    const Outcome outcome =
        folder.shell(Words{"mpiexec.mpich", "-n", "1"} + merge_job +
                     Words{":", "-n", "1", "env", "LD_PRELOAD=" + preload_path("failing_merge"),
                           "FAILURE=" + failure} +
                     merge_job);
    CHECK(outcome.status != 0);
    CHECK(folder.names() == Names{"job"});
}

TEST_CASE("merge: the utility links no MPI") {
    CHECK_THAT(run_successfully({{"ldd", utility_path()}}).out, !Contains("libmpi"));
}

TEST_CASE("info: a wide job with missing ranks fits a screen") {
    const Folder folder({.ranks = 1024, .hosts = 128, .steps = 1});
    for (const auto& entry : fs::directory_iterator(folder / "job")) {
        if (entry.path().filename().native().find("0-") != std::string::npos) {
            fs::remove(entry.path());
        }
    }
    const Outcome outcome = folder.mpitap({"info", "job"});
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.out, Contains("no trace of 103 ranks (0,10,20,"));
    CHECK(lines_of(outcome.out).size() <= 30);
}

}  // namespace
}  // namespace mpitap::test
