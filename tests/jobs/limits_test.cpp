// Past its limits the tracer says what it has lost, and claims nothing that it did not see.
#include "tests/jobs/checks.hpp"

namespace mpitap::test {

TEST_CASE("a job whose tracer has stopped is said to end as it really did") {
    const auto [cause, ending, verdict] = GENERATE(table<std::string, std::string, std::string>({
        {"requests", "finalize", "The job finished"},
        {"memory", "finalize", "The job finished"},
        {"requests", "abort", "called MPI_Abort with code 17"},
        {"requests", "exit", "exited with status 0 without MPI_Finalize"},
        {"requests", "kill", "How the job ended is not known"},
    }));
    CAPTURE(cause, ending);
    const MpiJob job({.program = "excess", .arguments = {cause, ending}, .ranks = 0});
    CHECK_THAT(job.run().err, Catch::Contains("tracing stops here"));
    CHECK_THAT(job.mpitap({"diagnose", job.traces()}).out, Catch::Contains(verdict));
    CHECK_THAT(notices_of(job), Catch::Contains("An unknown number of calls of rank 0 are lost"));
}

TEST_CASE("the trace says that names or regions were too many") {
    const auto [scenario, notice] = GENERATE(table<std::string, std::string>({
        {"names", "the later ones are all \"(other names)\""},
        {"paused_regions", "more than 1024 regions were open in a pause"},
    }));
    const MpiJob job({.program = "excess", .arguments = {scenario, "finalize"}, .ranks = 0});
    check_unchanged(job);
    CHECK_THAT(notices_of(job), Catch::Contains(notice));
}

}  // namespace mpitap::test
