#include "merge/launch/harvest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>

#include "core/analysis/job_state.hpp"
#include "core/storage/rank_file.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"
#include "core/support/units.hpp"
#include "merge/cli/console.hpp"
#include "merge/engine/merge.hpp"
#include "merge/launch/launchers.hpp"

namespace mpitap {
namespace {

namespace fs = std::filesystem;

/// A job, as one of its ranks tells it.
struct JobSample {
    std::string folder;
    Process process{};
    std::int32_t world_size = absent;
    bool launcher_said_more = false;
};

void read_one_rank(JobSample& job) {
    const fs::directory_iterator files(job.folder);
    const auto file = std::find_if(begin(files), end(files), [](const fs::directory_entry& entry) {
        return entry.path().extension() == rank_file_extension;
    });
    if (file == end(files)) {
        return;
    }
    const auto note_world = [&](Definitions&& definitions) {
        if (definitions.membership) {
            job.launcher_said_more |= job.world_size > definitions.membership->world_size;
            job.world_size = definitions.membership->world_size;
        }
    };
    scan_rank_file(File(file->path()),
                   {[&](Process&& process) { job.process = std::move(process); }, note_world,
                    [](const BlockInfo&, Extent) {}, [](Extent, bool) {}});
}

/// In order of start, with spawned jobs last.
std::vector<JobSample> jobs_of(const Harvest& harvest) {
    std::vector<JobSample> jobs;
    std::error_code none_was_made;
    for (const auto& entry : fs::directory_iterator(harvest.directory, none_was_made)) {
        if (entry.path().filename().native().starts_with(harvest.run_id)) {
            jobs.push_back({entry.path()});
        }
    }
    if (jobs.size() > 1) {
        std::for_each(jobs.begin(), jobs.end(), read_one_rank);
    }
    std::sort(jobs.begin(), jobs.end(), [](const JobSample& one, const JobSample& other) {
        return std::pair(one.process.spawned, one.process.start.wall_ns) <
               std::pair(other.process.spawned, other.process.start.wall_ns);
    });
    return jobs;
}

bool is_wrong_launcher(const std::vector<JobSample>& jobs, const Harvest& harvest) {
    const bool launched = names_a_launcher(harvest.note.command);
    return jobs.size() > 1 && std::all_of(jobs.begin(), jobs.end(), [&](const JobSample& job) {
               return job.world_size == 1 && !job.process.spawned &&
                      (launched || job.launcher_said_more);
           });
}

void explain_empty_trace(const Harvest& harvest) {
    if (harvest.note.exit_status != 0) {
        notice(
            fmt::format("nothing was traced; the command returned {}, perhaps before any MPI call",
                        *harvest.note.exit_status));
    } else {
        notice("nothing was traced");
    }
    for (const std::string& cause : std::initializer_list<std::string>{
             "a program leaves no trace if it", "  - makes no MPI call,",
             "  - has MPI linked statically (ldd PROGRAM lists no libmpi),",
             "  - does not get LD_PRELOAD, as through ssh, a container or a script that resets it,",
             "  - or runs on hosts that do not share " + harvest.directory}) {
        notice(cause);
    }
}

/// The first job gets the name that was asked for, and no other replaces a file.
std::string output_name(const Harvest& harvest, std::size_t job) {
    const fs::path asked = harvest.output;
    fs::path name = asked;
    for (int number = 2; job > 0 && fs::exists(name); ++number) {
        name.replace_filename(
            fmt::format("{}-{}{}", asked.stem().native(), number, asked.extension().native()));
    }
    return name;
}

std::string next_command(const std::string& verb, const std::string& path) {
    return fmt::format("{} {} {}", shell_quoted(program_invocation_name), verb,
                       shell_quoted(path.starts_with('-') ? "./" + path : path));
}

/// Returns what to type next.
std::string merge_one(const Harvest& harvest, const std::string& folder,
                      const std::string& output) {
    try {
        const MergeOutcome outcome = merge_job({{folder}, output});
        const Job& job = outcome.job;
        const JobEnding ending = job_ending(job);
        const std::vector<std::string> missing = missing_notices(job);
        std::for_each(outcome.notices.begin(), outcome.notices.end(), notice);
        std::for_each(missing.begin(), missing.end(), notice);
        if (ending.state != JobState::finished) {
            notice(ending.sentence);
        }
        notice(fmt::format("wrote {}: {} of {} in {}, {}", outcome.output,
                           counted(static_cast<std::int64_t>(job.events), "event"),
                           counted(std::ssize(job.ranks), "rank"),
                           readable_duration(job.duration_ns),
                           readable_bytes(fs::file_size(outcome.output))));
        // A job with ranks on other disks will be merged again, with theirs.
        const bool whole = std::all_of(job.ranks.begin(), job.ranks.end(),
                                       [](const RankInfo& rank) { return rank.present; });
        if (whole && !harvest.keep_rank_files) {
            remove_spent_files(outcome);
        }
        return next_command(ending.state == JobState::finished ? "summary" : "diagnose",
                            outcome.output);
    } catch (const std::exception& error) {
        notice(fmt::format("{}; the job's files are kept", error.what()));
        return next_command("merge", folder);
    }
}

/// The command's end is that of its last job and of those that were spawned.
void leave_notes(const Harvest& harvest, const std::vector<JobSample>& jobs) {
    for (auto job = jobs.rbegin(); job != jobs.rend(); ++job) {
        try {
            write_launch_note(job->folder, harvest.note);
        } catch (const Error& error) {
            notice(error.what());
        }
        if (!job->process.spawned) {
            break;
        }
    }
}

}  // namespace

void merge_and_report(const Harvest& harvest) {
    std::vector<JobSample> jobs = jobs_of(harvest);
    if (jobs.empty()) {
        explain_empty_trace(harvest);
        return;
    }
    const auto spawned = std::count_if(jobs.begin(), jobs.end(),
                                       [](const JobSample& job) { return job.process.spawned; });
    if (is_wrong_launcher(jobs, harvest)) {
        notice(fmt::format(
            "the launcher started {} jobs of one rank each, so it is not the launcher of the "
            "program's MPI; use the mpiexec that goes with the mpicc that built it",
            jobs.size()));
        notice("merging the first; the others stay in " + harvest.directory);
        jobs.resize(1);
    } else if (jobs.size() > 1) {
        notice(fmt::format("the command ran {}{}; each gets its own file",
                           counted(std::ssize(jobs) - spawned, "MPI job"),
                           spawned == 0 ? "" : fmt::format(", which spawned {} more", spawned)));
    }
    leave_notes(harvest, jobs);
    std::vector<std::string> commands;
    commands.reserve(jobs.size());
    for (const JobSample& job : jobs) {
        commands.push_back(merge_one(harvest, job.folder, output_name(harvest, commands.size())));
    }
    for (const std::string& command : commands) {
        notice("next: " + command);
    }
}

}  // namespace mpitap
