// The tracer as a guest: in programs that do unusual things, and beside other libraries.
#include <filesystem>
#include <set>

#include "core/model/catalogue.hpp"
#include "tests/jobs/checks.hpp"

namespace mpitap::test {
namespace {

void check_on_both(const std::string& program, const std::string& scenario,
                   const Environment& environment = {}) {
    for (const Mpi mpi : {Mpi::mpich, Mpi::openmpi}) {
        check_as_expected(
            {.program = program, .arguments = {scenario}, .mpi = mpi, .environment = environment});
    }
}

std::set<std::string> exported_functions(const std::string& library) {
    std::set<std::string> names;
    for (const std::string& line :
         lines_of(run_successfully({{"nm", "--dynamic", "--defined-only", library}}).out)) {
        const std::size_t space = line.rfind(' ');
        if (line[space - 1] == 'T' || line[space - 1] == 'W') {
            names.insert(line.substr(space + 1));
        }
    }
    return names;
}

/// The path of each library that `file` loads, by its name.
std::map<std::string, std::string> dependencies(const std::string& file) {
    std::map<std::string, std::string> paths;
    for (const std::string& line : lines_of(run_successfully({{"ldd", file}}).out)) {
        if (const std::size_t arrow = line.find(" => "); arrow != std::string::npos) {
            paths[line.substr(1, arrow - 1)] = line.substr(arrow + 4, line.find(" (") - arrow - 4);
        }
    }
    return paths;
}

bool is_traceable(const std::string& name) {
    const bool converts = name.find("2f") != std::string::npos || name.ends_with("2c");
    return name.starts_with("MPI_") && !name.starts_with("MPI_T_") && !converts;
}

}  // namespace

TEST_CASE("every function that MPICH exports is in the table, and in the library by both names") {
    const auto ours = exported_functions(library_path());
    int functions = 0;
    for (const std::string& name :
         exported_functions(dependencies(program_path("ring")).at("libmpich.so.12"))) {
        if (is_traceable(name)) {
            INFO(name);
            CHECK(find_call(name).has_value());
            CHECK((ours.contains(name) && ours.contains("P" + name)));
            ++functions;
        }
    }
    CHECK(functions > 500);
}

TEST_CASE("the library needs only libc, and does nothing in a process without MPI") {
    const auto needed = dependencies(library_path());
    CHECK(needed.size() == 1);
    CHECK(needed.contains("libc.so.6"));

    const Scratch scratch;
    const Outcome outcome =
        run({{"cat", "/proc/self/maps"}, {{"LD_PRELOAD", library_path()}}, scratch.path()});
    CHECK(outcome.err.empty());
    CHECK_THAT(outcome.out, Catch::Contains("libmpitap.so") && !Catch::Contains("libstdc++"));
    CHECK(std::filesystem::is_empty(scratch.path()));
}

TEST_CASE("calls before Init and after Finalize are harmless, and recorded at level all") {
    check_on_both("guest", "around_mpi");
    check_on_both("guest", "local_calls", {{"MPITAP_LEVEL", "all"}});
}

TEST_CASE("MPI may end in a static destructor") { check_on_both("cxx", "static_destructor"); }

TEST_CASE("the trace stays where it began after a chdir") {
    check_on_both("guest", "change_directory");
}

TEST_CASE("fork, system and popen in a rank neither harm nor inherit the trace") {
    check_on_both("guest", "children");
}

TEST_CASE("errno, threads and signal handling are as they are untraced") {
    check_on_both("guest", "process_state");
}

TEST_CASE("bad arguments reach MPI, and only its own errors reach the program") {
    check_on_both("guest", "bad_arguments");
}

TEST_CASE("an error handler may throw") { check_on_both("cxx", "throwing_handler"); }

TEST_CASE("calls from a callback are nested events, also inside Finalize") {
    check_on_both("guest", "callbacks");
}

TEST_CASE("a job in which only one rank is preloaded runs, and has that rank's events") {
    const Mpi mpi = GENERATE(Mpi::mpich, Mpi::openmpi);
    const std::string program = program_path("communicators", mpi);
    const std::string preloads = "LD_PRELOAD=" + library_path() + ":" + preload_path("yield");
    const MpiJob job({.program = "communicators",
                      .arguments = {"everything"},
                      .mpi = mpi,
                      .traced = false,
                      .launcher_flags = {"-n", "1", program, "everything", ":", "-n", "1", "env",
                                         preloads, program, "everything", ":"}});
    const Outcome outcome = job.run();
    REQUIRE(outcome.status == 0);
    CHECK(outcome.err.empty());
    CHECK_THAT(differences_from_expected(job, {1}), Catch::Equals(""));
    CHECK(where(job.events(), "call", "MPI_Init").size() == 1);
}

TEST_CASE("another PMPI tool sees its calls, and its own are not events") {
    const Mpi mpi = GENERATE(Mpi::mpich, Mpi::openmpi);
    const MpiJob job({.program = "bindings",
                      .arguments = {"everything"},
                      .mpi = mpi,
                      .preloads = {preload_path("other_tool_" + name_of(mpi))}});
    CHECK(occurrences(job.run().out, "the other tool saw 6 sends") == 2);
    CHECK_THAT(differences_from_expected(job, {0, 1}), Catch::Equals(""));
}

TEST_CASE("an MPI without a back end runs untraced, with one line saying so") {
    const MpiJob job({.program = "serial", .ranks = GENERATE(1, 3)});
    ChildProcess process = job.start();
    process.await_output("code", job.spec().ranks);
    write_file(job.folder() / "go", "");
    const Outcome outcome = process.wait();
    CHECK(outcome.status == 0);
    CHECK(occurrences(outcome.out, "code 7, result 11111\n") == job.spec().ranks);
    CHECK(complaints(outcome).size() == 1);
}

TEST_CASE("a program keeps its own newer libstdc++ and Boost, at start-up or in a plug-in") {
    check_as_expected({.program = GENERATE("linked_host", "plugin_host"),
                       .arguments = {"load", preload_path("plugin")},
                       .ranks = 1});
}

}  // namespace mpitap::test
