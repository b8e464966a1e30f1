#include <fmt/core.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <random>

#include "core/model/settings.hpp"
#include "core/support/secrets.hpp"
#include "core/support/text.hpp"
#include "merge/cli/command.hpp"
#include "merge/cli/finished_run.hpp"
#include "merge/discover/wall_time.hpp"
#include "merge/engine/publish.hpp"
#include "merge/launch/launchers.hpp"
#include "merge/launch/preload.hpp"
#include "merge/render/console.hpp"
#include "merge/workers/launched.hpp"

namespace mpitap::cli {
namespace {

namespace fs = std::filesystem;

constexpr const char* directory_variable = "MPITAP_DIR";

/// The flag's value, else the environment's, else the default.
std::string value_of(const Setting& setting, const Arguments& arguments) {
    const auto checked = [&](const std::string& text) {
        if (trimmed(text).empty()) {
            throw Error(ErrorKind::usage, "the value is empty");
        }
        Settings ignored;
        setting.parse(text, ignored);
        return text;
    };
    if (const auto given = arguments.parsed(setting.flag, checked)) {
        return *given;
    }
    const char* inherited = std::getenv(setting.variable);
    try {
        return inherited == nullptr || trimmed(inherited).empty() ? setting.fallback
                                                                  : checked(inherited);
    } catch (const Error& error) {
        render::notice(
            fmt::format("{}: {}; using '{}'", setting.variable, error.what(), setting.fallback));
        return setting.fallback;
    }
}

/// Before the job, rather than after its ten days.
std::string checked_output(const std::string& path) {
    const engine::MergeTarget check(path);
    return path;
}

/// A closed pipe on standard error must cost the notices, not the trace. The job keeps the
/// disposition that we were given, because exec resets a handler.
void survive_closed_pipe() {
    if (std::signal(SIGPIPE, [](int) {}) == SIG_IGN) {
        std::signal(SIGPIPE, SIG_IGN);
    }
}

std::string new_run_id() {
    std::random_device random;
    return fmt::format("{:08x}{:04x}", random(), random() & 0xffffU);
}

int trace_job(launch::Invocation invocation, const FinishedRun& run) {
    const launch::Preload preload(run.directory, run.run_id);
    invocation.variables[directory_variable] = run.directory;
    invocation.variables[run_id_variable] = run.run_id;
    preload.add_to(invocation);
    launch::forward_variables(invocation, preload.library());
    return launch::run_child(invocation);
}

int run_job(const Arguments& arguments) {
    survive_closed_pipe();
    launch::Invocation invocation{arguments.values("COMMAND"), {}};
    if (workers::launching_mpi() != nullptr &&
        std::none_of(invocation.words.begin(), invocation.words.end(), launch::is_launcher)) {
        throw Error(ErrorKind::usage,
                    "the launcher goes after 'run', as in: mpitap run -- mpiexec -n 4 ./app");
    }
    for (const Setting& setting : all_settings) {
        invocation.variables[setting.variable] = value_of(setting, arguments);
    }
    FinishedRun run;
    run.directory = fs::absolute(invocation.variables[directory_variable]);
    run.run_id = new_run_id();
    run.note.command = without_secrets(invocation.words);
    run.output = arguments.parsed("--output", checked_output).value_or("");
    run.keep_rank_files = arguments.has("--keep");
    const int status = trace_job(std::move(invocation), run);
    run.note.exit_status = status;
    run.note.end_wall_ns = discover::wall_time_now();
    try {
        merge_and_report(run);
    } catch (const std::exception& error) {
        render::notice(error.what());
    }
    return status;
}

}  // namespace

Command run_command() {
    Options options{
        {"COMMAND", "", "What starts the job, such as mpiexec -n 4 ./app", Occurs::at_least_once},
        {"--output", "FILE", "The merged file (default: PROGRAM.mpitap, or the next free name)",
         Occurs::optionally, 'o'},
        {"--keep", "", "Keep the ranks' own files after merging them"}};
    for (const Setting& setting : all_settings) {
        options.push_back({setting.flag, setting.value,
                           fmt::format("{} ({}; default: {})", setting.description,
                                       setting.variable, setting.fallback)});
    }
    return {
        "run",
        "Trace a job and merge it, even if it fails",
        options,
        run_job,
        "Runs COMMAND with libmpitap.so preloaded, also on the launcher's other hosts, and "
        "returns its exit status. Its input and output are untouched, and signals are passed on. "
        "If --output names another run's trace, that trace moves to a free name.",
        true};
}

}  // namespace mpitap::cli
