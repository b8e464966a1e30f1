#include <catch2/catch.hpp>

#include "tests/jobs/under_run.hpp"

namespace mpitap::test {
namespace {

using Catch::Contains;

/// Also makes every output from the trace.
void check_no_file_leaks(const MpiJob& job, const std::string& trace) {
    CHECK_THAT(job.mpitap({"info", trace, "--all"}).out,
               Contains("--password=***") && Contains("--size=4") && Contains("SITE") &&
                   !Contains("hunter"));
    CHECK(job.mpitap({"report", trace}).status == 0);
    for (const char* format : {"perfetto", "chrome", "otf2", "interpol"}) {
        CHECK(job.mpitap({"export", trace, "--format", format}).status == 0);
    }
    for (const auto& entry : std::filesystem::recursive_directory_iterator(job.folder().path())) {
        CAPTURE(entry.path());
        CHECK((entry.is_directory() || occurrences(read_file(entry.path()), "hunter") == 0));
    }
}

}  // namespace

TEST_CASE("secrets: no file of a job holds those of its command line") {
    const Mpi mpi = GENERATE(Mpi::mpich, Mpi::openmpi);
    const MpiJob job(
        {.program = "ring",
         .arguments = {"token", "--password=hunter1", "--api-key", "hunter2", "--size=4"},
         .mpi = mpi,
         .traced = false,
         .launcher_flags =
             mpi == Mpi::mpich ? Words{"-genv", "SITE", "hunter3"} : Words{"-x", "SITE=hunter3"}});
    run_successfully(under_run(job, {"--keep"}));
    check_no_file_leaks(job, "ring.mpitap");
}

TEST_CASE("secrets: those in the files of 0.1.0 are neither shown nor passed on") {
    const std::string fixture = source_path("tests/fixtures/version-1/secrets");
    REQUIRE(occurrences(read_file(fixture + "/launch.note"), "hunter") > 0);
    const MpiJob job = ring();
    SECTION("a merged file") { check_no_file_leaks(job, fixture + ".mpitap"); }
    SECTION("a folder") {
        REQUIRE(job.mpitap({"merge", fixture, "-o", "again.mpitap"}).status == 0);
        check_no_file_leaks(job, "again.mpitap");
    }
}

}  // namespace mpitap::test
