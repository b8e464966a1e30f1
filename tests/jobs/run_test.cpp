#include <catch2/catch.hpp>
#include <csignal>
#include <filesystem>

#include "merge/engine/open_trace.hpp"
#include "tests/jobs/under_run.hpp"

using namespace mpitap::test;
using Catch::Contains;

namespace fs = std::filesystem;

namespace {

Outcome run_script(const std::string& script, const Environment& environment = {}) {
    const Scratch folder;
    return run({{utility_path(), "run", "sh", "-c", script}, environment, folder.path()});
}

}  // namespace

TEST_CASE("run traces, merges, cleans up and names the next command") {
    const MpiJob job = ring();
    const Outcome outcome = run(under_run(job, {"-o", "it's here.mpitap"}));
    CHECK(outcome.status == 0);
    CHECK(lines_of(outcome.out).size() == 2);
    CHECK_THAT(outcome.err, Catch::EndsWith(" summary 'it'\\''s here.mpitap'\n"));
    CHECK(ring_calls(job, "it's here.mpitap") == 2);
    CHECK(fs::is_empty(job.folder() / "mpitap-traces"));
}

TEST_CASE("run passes its settings on, and a second run replaces nothing") {
    const MpiJob job = ring();
    run_successfully(under_run(job, {"--ranks", "1", "--dir", "my traces", "--keep"}));
    run_successfully(under_run(job));
    CHECK(ring_calls(job) == 1);
    CHECK(ring_calls(job, "my traces") == 1);
    CHECK(ring_calls(job, "ring-2.mpitap") == 2);
}

TEST_CASE("run keeps the ranks' files while a binary is missing, so its lines are not lost") {
    const MpiJob job = ring();
    const std::string program = program_path("ring", Mpi::mpich);
    const auto utility = [&](const Words& words) {
        return run_successfully({Words{utility_path()} + words, {}, job.folder().path()});
    };
    fs::copy(program, job.folder() / "app");
    CHECK_THAT(
        utility({"run", "--", "sh", "-c", "./app " + job.spec().arguments.at(0) + " && rm app"})
            .err,
        Contains("offsets"));
    fs::copy(program, job.folder() / "app");
    utility({"merge"});
    CHECK_THAT(utility({"dump", "app.mpitap"}).out, Contains("ring.c:"));
}

TEST_CASE("a job that run saw die lasts until then") {
    const MpiJob job({.program = "endings", .arguments = {"segfault"}, .ranks = 3});
    write_file(job.folder() / "go", "");
    run(under_run(job, {"-o", "dead.mpitap"}));
    const auto trace = mpitap::engine::open_trace(job.folder() / "dead.mpitap");
    CHECK(trace->job().duration_ns == trace->job().launch.value().end_ns);
}

TEST_CASE("run under a launcher says which goes first") {
    const Outcome outcome =
        run({{"mpiexec.mpich", "-n", "2", utility_path(), "run", "--", "true"}});
    CHECK(outcome.status == 2);
    CHECK_THAT(outcome.err, Contains("mpitap run -- mpiexec"));
}

TEST_CASE("run leaves input, output, status and other preloads alone") {
    const std::string other = preload_path("yield");
    const Outcome outcome =
        run_script("echo text | " + utility_path() + " run -- cat; echo $LD_PRELOAD; exit 7",
                   {{"LD_PRELOAD", other}});
    CHECK(outcome.out == "text\n" + fs::canonical(library_path()).string() + ":" + other + "\n");
    CHECK(outcome.status == 7);
    CHECK_THAT(outcome.err, Contains("nothing was traced") && Contains("statically"));
    CHECK(run_script("kill -SEGV $$").status == 128 + SIGSEGV);
    CHECK(run({{utility_path(), "run", "--", "./no such program"}}).status == 127);
}

TEST_CASE("run works from a moved tree with a space and a colon in its path") {
    const MpiJob job = ring();
    const fs::path tree = job.folder() / "my tools:1";
    fs::create_directories(tree / "bin");
    fs::copy(utility_path(), tree / "bin");
    fs::copy(build_path("lib"), tree / "lib", fs::copy_options::recursive);
    Command command = under_run(job);
    command.words.front() = tree / "bin/mpitap";
    run_successfully(command);
    CHECK(ring_calls(job) == 2);
    CHECK(fs::is_empty(job.folder() / "mpitap-traces"));
}

TEST_CASE("run passes a signal on, merges, and says that the job died") {
    const MpiJob job({.program = "endings", .arguments = {"hang"}, .traced = false});
    ChildProcess process(under_run(job));
    process.await_output("ready", 2);
    process.signal(GENERATE(SIGINT, SIGTERM));
    CHECK_THAT(process.wait().err,
               Contains("The job died") && Catch::EndsWith(" diagnose endings.mpitap\n"));
    CHECK(ring_calls(job, "endings.mpitap") == 24'000);
}

TEST_CASE("run says that a job died although its launcher returns 0") {
    const MpiJob job({.program = "endings", .arguments = {"segfault"}, .traced = false});
    write_file(job.folder() / "go", "");
    Command command = job.command();
    command.words = Words{utility_path(), "run", "sh", "-c", "\"$@\"; true", "sh"} + command.words;
    CHECK_THAT(run_successfully(command).err, Contains("The job died"));
}

TEST_CASE("run gives each job of a script its own file") {
    const MpiJob job = ring();
    Command command = job.command();
    command.words =
        Words{utility_path(), "run", "-o", "a.mpitap", "sh", "-c", R"("$@"; "$@")", "sh"} +
        command.words;
    CHECK_THAT(run_successfully(command).err, Contains("ran 2 MPI jobs"));
    CHECK(ring_calls(job, "a.mpitap") + ring_calls(job, "a-2.mpitap") == 4);
}

TEST_CASE("run tells spawned jobs from their parent") {
    const MpiJob job(
        {.program = "spawn",
         .ranks = 1,
         .mpi = Mpi::openmpi,
         .environment = {{"OMPI_MCA_btl", "self,tcp"}, {"OMPI_MCA_btl_tcp_if_include", "lo"}},
         .traced = false});
    CHECK_THAT(run_successfully(under_run(job)).err, Contains("1 MPI job, which spawned 1 more"));
    CHECK_THAT(job.mpitap({"dump", "spawn.mpitap"}).out, Contains("MPI_Comm_spawn"));
    CHECK_THAT(job.mpitap({"dump", "spawn-2.mpitap"}).out, Contains("MPI_Reduce"));
}

TEST_CASE("run notices the wrong launcher") {
    const bool under_hydra = GENERATE(true, false);
    const MpiJob job({.program = program_path("ring", under_hydra ? Mpi::openmpi : Mpi::mpich),
                      .arguments = {"token"},
                      .mpi = under_hydra ? Mpi::mpich : Mpi::openmpi,
                      .traced = false});
    CHECK_THAT(run_successfully(under_run(job)).err,
               Contains("2 processes of one launch each ran as a job of one rank"));
    CHECK(ring_calls(job) == 1);
}

TEST_CASE("run reaches ranks that Hydra was told to give no environment") {
    const MpiJob job = ring(Mpi::mpich, {"-genvnone"});
    run_successfully(under_run(job));
    CHECK(ring_calls(job) == 2);
}

TEST_CASE("run reaches Open MPI's other hosts, beside the user's own variables") {
    const Scratch tools;
    const std::string shell = tools / "rsh";  // stays on this machine, but drops the environment
    write_file(shell, "#!/bin/sh\nshift\nexec env -i PATH=\"$PATH\" HOME=\"$HOME\" sh -c \"$*\"\n");
    fs::permissions(shell, fs::perms::owner_all);
    const Words own = GENERATE(Words{"-x", "OWN"}, Words{"--tune", "tune"},
                               Words{"--mca", "mca_base_env_list", "OWN"});
    const MpiJob job({.program = "/usr/bin/printenv",
                      .arguments = {"OWN", "MPITAP_LEVEL", "LD_PRELOAD"},
                      .ranks = 1,
                      .mpi = Mpi::openmpi,
                      .environment = {{"OWN", "mine"},
                                      {"OMPI_MCA_plm_rsh_agent", shell},
                                      {"OMPI_MCA_oob_tcp_if_include", "lo"},
                                      {"OMPI_MCA_if_base_do_not_resolve", "1"}},
                      .traced = false,
                      .launcher_flags = own + Words{"--host", "far"}});
    write_file(job.folder() / "tune", "-x OWN\n");
    CHECK_THAT(run_successfully(under_run(job, {"--level", "all"})).out,
               Catch::StartsWith("mine\nall\n") && Contains("libmpitap.so"));
}
