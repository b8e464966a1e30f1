// The analyses and the report give the same bytes on any number of threads and MPI workers.
#include <catch2/catch.hpp>
#include <filesystem>

#include "tests/support/mpi_job.hpp"
#include "tests/support/synthetic_job.hpp"

namespace mpitap::test {
namespace {

const Words three_workers{"mpiexec.mpich", "-n", "3"};

/// A folder "job", and its merged file "trace" of several slices.
struct MergedJob : Scratch {
    explicit MergedJob(const SyntheticOptions& options) {
        SyntheticJob(options).write(*this / "job");
        REQUIRE(mpitap({}, {"merge", "job", "-o", "trace"}).status == 0);
    }

    Outcome mpitap(const Words& launcher, const Words& arguments) const {
        return run({launcher + Words{utility_path()} + arguments, {}, path()});
    }
};

TEST_CASE("sharing: every analysis prints the same, once, however the work is shared") {
    const MergedJob job({.pattern = Pattern::stencil,
                         .ranks = 36,
                         .hosts = 3,
                         .steps = 800,
                         .compute_ns = 5000,
                         .skew_ns = 1'000'000});
    for (const Words& command :
         {Words{"summary"}, Words{"waits"}, Words{"overlap"}, Words{"traffic"}, Words{"regions"},
          Words{"diagnose"}, Words{"compare", "trace"},
          Words{"waits", "--from", "14ms", "--to", "15ms", "--ranks", "3-20"}}) {
        CAPTURE(command);
        const Words arguments = command + Words{"trace", "--format", "json"};
        const Outcome alone = job.mpitap({}, arguments + Words{"-j", "1"});
        REQUIRE(alone.status == 0);
        for (const Outcome& shared :
             {job.mpitap({}, arguments + Words{"-j", "2"}), job.mpitap(three_workers, arguments)}) {
            CHECK(shared.status == 0);
            CHECK((shared.out == alone.out));
            CHECK(shared.err == alone.err);
        }
    }
    const Words open_mpi{"mpiexec.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "2"};
    REQUIRE(job.mpitap({}, {"report", "trace", "-o", "one.html", "-j", "1"}).status == 0);
    REQUIRE(job.mpitap(open_mpi, {"report", "trace", "-o", "many.html"}).status == 0);
    CHECK((read_file(job / "one.html") == read_file(job / "many.html")));
}

TEST_CASE("sharing: a folder is analysed once, --alone by each rank, and an error ends all") {
    const MergedJob job({.steps = 100});
    const std::string once = job.mpitap({}, {"waits", "trace"}).out;
    CHECK(job.mpitap(three_workers, {"waits", "job"}).out == once);
    CHECK(job.mpitap(three_workers, {"waits", "trace", "--alone"}).out.size() == 3 * once.size());
    const Outcome refused = job.mpitap(three_workers, {"waits", "trace", "--region", "none"});
    CHECK(refused.status != 0);
    CHECK_THAT(refused.err, Catch::Contains("has no region 'none'"));
}

TEST_CASE("sharing: a trace of format version 1 is merged into one that gives the same answers") {
    const Scratch folder;
    const std::string old = source_path("tests/fixtures/version-1/killed.mpitap");
    run_successfully({{utility_path(), "merge", old, "-o", folder / "new"}});
    for (const std::string command : {"dump", "waits", "diagnose", "info"}) {
        const std::string expected = run_successfully({{utility_path(), command, old}}).out;
        CHECK(expected.size() > 100);
        CHECK(run_successfully({{utility_path(), command, folder / "new"}}).out == expected);
    }
}

}  // namespace
}  // namespace mpitap::test
