// The user's preloads and sanitizers work beside our library.
#include <catch2/catch.hpp>

#include "tests/jobs/under_run.hpp"

namespace mpitap::test {
namespace {

using Catch::Contains;

const std::string users_library = preload_path("announcer");
const std::string users_preload = "LD_PRELOAD=" + users_library;

void check_both_load(const MpiJob& job, const Command& command, int processes = 2) {
    CAPTURE(command.words);
    const std::string out = run_successfully(command).out;
    CHECK(occurrences(out, "preloaded into ring") == processes);
    CHECK(ring_calls(job) == 2);
}

/// Gives a program the environment that srun does: the list's entries in order, and then, if ALL
/// is among them, srun's own variables.
constexpr const char* srun_stand_in = R"script(
list=${SRUN_EXPORT_ENV:-ALL}
case $1 in
    --export=*) list=${1#*=}; shift ;;
    --export) list=$2; shift 2 ;;
esac
IFS=, read -r -a entries <<<"$list"
for entry in "${entries[@]}"; do
    case $entry in
        ALL) mapfile -d '' all </proc/$$/environ ;;
        *=*) variables+=("$entry") ;;
        *) variables+=("$entry=${!entry}") ;;
    esac
done
exec env -i PATH="$PATH" "${variables[@]}" "${all[@]}" "$@"
)script";

}  // namespace

TEST_CASE("preloads: one given to Hydra loads with ours") {
    const MpiJob job =
        ring(Mpi::mpich,
             GENERATE(Words{"-genv", "LD_PRELOAD", users_library}, Words{"-genv", users_preload},
                      Words{"-env", "LD_PRELOAD", users_library},
                      Words{"-genvnone", "-genv", "LD_PRELOAD", users_library}));
    check_both_load(job, under_run(job));
}

TEST_CASE("preloads: one given to Open MPI loads with ours") {
    const Mpi mpi = GENERATE(Mpi::openmpi, Mpi::openmpi5);
    if (is_installed(mpi)) {
        const MpiJob job = ring(
            mpi, GENERATE(Words{"-x", users_preload}, Words{"-x", users_preload, "--tune", "tune"},
                          Words{"--mca", "mca_base_env_list", "A=1;" + users_preload}));
        write_file(job.folder() / "tune", "-x B=2\n");
        check_both_load(job, under_run(job));
    }
}

TEST_CASE("preloads: one given to the second program of a job, or through env, loads with ours") {
    const MpiJob job = ring();
    const Words program{program_path("ring"), "token"};
    const Words way =
        GENERATE(Words{"-env", "LD_PRELOAD", users_library}, Words{"env", users_preload});
    Command command = under_run(job);
    command.words = Words{utility_path(), "run", "--", "mpiexec.mpich", "-n", "1"} + program +
                    Words{":", "-n", "1"} + way + program;
    check_both_load(job, command, 1);
}

TEST_CASE("preloads: one given to srun loads with ours") {
    const MpiJob job = ring();
    write_script(job.folder() / "srun", srun_stand_in);
    const std::string list =
        GENERATE(as<std::string>{}, users_preload, "ALL," + users_preload, users_preload + ",ALL");
    Command command = job.command();
    Words srun{utility_path(), "run", "--", "./srun"};
    SECTION("in one word") { srun.push_back("--export=" + list); }
    SECTION("in two words") { srun = srun + Words{"--export", list}; }
    SECTION("in a variable") { command.environment["SRUN_EXPORT_ENV"] = list; }
    command.words = srun + command.words;
    check_both_load(job, command);
}

TEST_CASE("preloads: the program's own arguments stay as they are") {
    const Outcome outcome = ring().mpitap({"run", "--", "mpiexec.mpich", "-n", "1", "echo", "-x",
                                           "LD_PRELOAD=a", "-genv", "LD_PRELOAD", "b"});
    CHECK(outcome.out == "-x LD_PRELOAD=a -genv LD_PRELOAD b\n");
}

TEST_CASE("preloads: Open MPI 4 starts with mca_base_env_list inside sh -c") {
    const MpiJob job = ring(Mpi::openmpi);
    Command command = job.command();
    command.words =
        Words{utility_path(), "run", "--", "sh", "-c", R"("$0" --mca mca_base_env_list A=1 "$@")"} +
        command.words;
    run_successfully(command);
    CHECK(ring_calls(job) == 2);
}

TEST_CASE("preloads: a program with AddressSanitizer is traced, and still checked by its options") {
    JobSpec spec{.program = "sanitized",
                 .environment = {{"ASAN_OPTIONS", "detect_leaks=0:exitcode=42"}},
                 .traced = false,
                 .yields = false};
    SECTION("under run") {}
    SECTION("under run, with defaults of its own") { spec.program = "sanitized_with_defaults"; }
    SECTION("preloaded by hand") { spec.traced = true; }
    const auto start = [](const MpiJob& job) {
        return run(job.spec().traced ? job.command() : under_run(job, {"--keep"}));
    };
    const MpiJob sound(spec);
    CHECK(start(sound).status == 0);
    CHECK(where(sound.events(), "call", "MPI_Barrier").size() == 2);

    spec.arguments = {"overflow"};
    spec.ranks = 0;
    const Outcome outcome = start(MpiJob(spec));
    CHECK(outcome.status == 42);
    CHECK_THAT(outcome.err, Contains("heap-buffer-overflow"));
}

}  // namespace mpitap::test
