#include "merge/cli/finished_run.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "core/support/error.hpp"
#include "core/support/units.hpp"
#include "merge/cli/report_merge.hpp"
#include "merge/discover/discovery.hpp"
#include "merge/launch/child.hpp"
#include "merge/render/console.hpp"

namespace mpitap::cli {
namespace {

namespace fs = std::filesystem;

struct JobFolder {
    std::string folder;
    bool spawned = false;
    std::int64_t start_wall_ns = 0;
};

/// In order of start, with spawned jobs last.
std::vector<JobFolder> jobs_of(const FinishedRun& run) {
    std::vector<std::string> folders;
    std::error_code none_was_made;
    for (const auto& entry : fs::directory_iterator(run.directory, none_was_made)) {
        if (entry.path().filename().native().starts_with(run.run_id)) {
            folders.push_back(entry.path());
        }
    }
    if (folders.size() == 1) {
        return {{folders.front()}};
    }
    std::vector<JobFolder> jobs;
    for (const discover::KeyGroup& group :
         folders.empty() ? std::vector<discover::KeyGroup>() : discover::find_processes(folders)) {
        const discover::FoundProcess& first = group.processes.front();
        jobs.push_back({first.folder, group.spawned, first.process.start.wall_ns});
    }
    std::sort(jobs.begin(), jobs.end(), [](const JobFolder& one, const JobFolder& other) {
        return std::pair(one.spawned, one.start_wall_ns) <
               std::pair(other.spawned, other.start_wall_ns);
    });
    return jobs;
}

void explain_empty_trace(const FinishedRun& run) {
    if (run.note.exit_status != 0) {
        render::notice(
            fmt::format("nothing was traced; the command returned {}, perhaps before any MPI call",
                        *run.note.exit_status));
        if (const int status = *run.note.exit_status;
            status == launch::cannot_execute || status == launch::not_found) {
            return;
        }
    } else {
        render::notice("nothing was traced");
    }
    for (const std::string& cause : std::initializer_list<std::string>{
             "a program leaves no trace if it", "  - makes no MPI call,",
             "  - has MPI linked statically (ldd PROGRAM lists no libmpi),",
             "  - does not get LD_PRELOAD, as through ssh, a container or a script that resets it,",
             "  - or runs on hosts that do not share " + run.directory}) {
        render::notice(cause);
    }
}

/// Returns what to type next. The first job gets the name that was asked for.
std::string merge_one(const FinishedRun& run, const std::string& folder, bool is_first) {
    try {
        const engine::MergeOutcome outcome = engine::merge_job(
            {.folders = {folder}, .output = run.output, .beside_output = !is_first});
        std::string next = report_merge(outcome);
        const Job& job = outcome.job;
        // A job with ranks on other disks will be merged again, with theirs.
        const bool whole = std::all_of(job.ranks.begin(), job.ranks.end(),
                                       [](const RankInfo& rank) { return rank.present; });
        if (whole && !run.keep_rank_files) {
            engine::remove_spent_files(outcome);
        }
        return next;
    } catch (const std::exception& error) {
        render::notice(fmt::format("{}; the job's files are kept", error.what()));
        return next_command("merge", folder);
    }
}

/// The command's end is that of its last job and of those that were spawned.
void leave_notes(const FinishedRun& run, const std::vector<JobFolder>& jobs) {
    for (auto job = jobs.rbegin(); job != jobs.rend(); ++job) {
        try {
            storage::write_launch_note(job->folder, run.note);
        } catch (const Error& error) {
            render::notice(error.what());
        }
        if (!job->spawned) {
            break;
        }
    }
}

}  // namespace

void merge_and_report(const FinishedRun& run) {
    const std::vector<JobFolder> jobs = jobs_of(run);
    if (jobs.empty()) {
        explain_empty_trace(run);
        return;
    }
    const auto spawned =
        std::count_if(jobs.begin(), jobs.end(), [](const JobFolder& job) { return job.spawned; });
    if (jobs.size() > 1) {
        render::notice(
            fmt::format("the command ran {}{}; each gets its own file",
                        counted(std::ssize(jobs) - spawned, "MPI job"),
                        spawned == 0 ? "" : fmt::format(", which spawned {} more", spawned)));
    }
    leave_notes(run, jobs);
    std::vector<std::string> commands;
    commands.reserve(jobs.size());
    with_threads(0, [&] {
        for (const JobFolder& job : jobs) {
            commands.push_back(merge_one(run, job.folder, commands.empty()));
        }
    });
    for (const std::string& command : commands) {
        render::notice("next: " + command);
    }
}

}  // namespace mpitap::cli
