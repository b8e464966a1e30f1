#include "merge/engine/prepare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "core/storage/launch_note.hpp"
#include "core/storage/sections.hpp"
#include "core/support/hash.hpp"
#include "merge/discover/choice.hpp"
#include "merge/discover/wall_time.hpp"
#include "merge/engine/import.hpp"
#include "merge/engine/job_times.hpp"
#include "merge/engine/numbering.hpp"

namespace mpitap::engine {
namespace {

constexpr std::uint32_t tails_file = 0;

/// A process whose description is lost ran on the host that booted at the same instant.
void describe_by_clock(std::vector<discover::ScannedProcess>& ranks) {
    const auto boot_of = [](const Process& process) {
        return static_cast<double>(process.start.wall_ns) -
               static_cast<double>(process.start.monotonic_ns);
    };
    std::map<double, const Process*> by_boot;
    for (const discover::ScannedProcess& rank : ranks) {
        if (rank.described) {
            by_boot.emplace(boot_of(rank.process), &rank.process);
        }
    }
    constexpr double tolerance_ns = 1e4;
    for (discover::ScannedProcess& rank : ranks) {
        if (!rank.described) {
            const double boot = boot_of(rank.process);
            const auto alike = by_boot.lower_bound(boot - tolerance_ns);
            const bool found = alike != by_boot.end() && alike->first <= boot + tolerance_ns;
            rank.process.host = found ? alike->second->host
                                      : fmt::format("(host of rank {})", rank.membership().rank);
            rank.process.clock_domain = found ? alike->second->clock_domain : rank.process.host;
        }
    }
}

void describe_job(const std::vector<discover::ScannedProcess>& ranks, Job& job) {
    std::uint64_t id = 0;
    for (const discover::ScannedProcess& rank : ranks) {
        id = hash_bytes(bytes_of(rank.process.id), id);
        if (job.command.empty() && rank.described) {
            job.command = rank.process.command;
            job.level = std::min(rank.process.level, Level::all);
        }
        if (job.mpi_version.empty()) {
            job.mpi_version = rank.membership().mpi_version;
        }
    }
    job.id = fmt::format("{:016x}", id);
    job.ranks.resize(ranks.front().membership().world_size);
}

std::optional<storage::LaunchNote> find_launch_note(
    const std::vector<discover::ScannedProcess>& ranks) {
    std::set<std::string> tried;
    for (const discover::ScannedProcess& rank : ranks) {
        if (tried.insert(rank.folder).second) {
            if (std::optional<storage::LaunchNote> note = storage::read_launch_note(rank.folder)) {
                return note;
            }
        }
    }
    return std::nullopt;
}

void add_streams(discover::ScannedProcess& rank, Plan& plan) {
    RankPlan& own = plan.ranks[rank.membership().rank];
    const auto first_file = static_cast<std::uint32_t>(plan.files.size());
    for (const std::string& path : rank.rank_files) {
        plan.files.push_back(std::filesystem::absolute(path));
    }
    for (auto& [stream, blocks] : std::exchange(rank.streams, {})) {
        std::int64_t ticks = std::numeric_limits<std::int64_t>::min();
        for (discover::Block& block : blocks) {
            block.file = block.file < rank.rank_files.size() ? first_file + block.file : tails_file;
            block.first_ticks = ticks = std::clamp(block.first_ticks, ticks, never - 1);
            block.last_ticks = ticks = std::clamp(block.last_ticks, ticks, never - 1);
        }
        own.streams.push_back({stream.thread, std::move(blocks)});
    }
    for (const discover::Loss& loss : rank.losses) {
        own.gaps.push_back(
            {loss.thread, loss.from_ticks, std::max(loss.from_ticks, loss.to_ticks), loss.events});
    }
}

/// All but its times and its counts of events.
RankInfo describe_rank(const discover::ScannedProcess& rank, bool launcher_ended) {
    RankInfo info;
    info.present = true;
    info.selected = rank.membership().selected;
    info.running = rank.liveness == discover::Liveness::running;
    info.maybe_running = rank.liveness == discover::Liveness::unknown && !launcher_ended;
    info.pid = rank.process.pid;
    info.termination = rank.termination();
    info.end_lost = rank.end_lost;
    info.troubles = rank.definitions.troubles;
    return info;
}

void count_events(const Plan& plan, Job& job) {
    for (std::size_t number = 0; number < job.ranks.size(); ++number) {
        RankInfo& rank = job.ranks[number];
        for (const Stream& stream : plan.ranks[number].streams) {
            rank.threads = std::max(rank.threads, stream.thread + 1);
            for (const discover::Block& block : stream.blocks) {
                rank.events += block.events - block.repeated;
            }
        }
        job.events += rank.events;
    }
}

std::vector<std::string> spent_files(const std::vector<discover::ScannedProcess>& ranks,
                                     const Job& job) {
    std::vector<std::string> files;
    for (const discover::ScannedProcess& rank : ranks) {
        const RankInfo& info = job.ranks[rank.membership().rank];
        if (!rank.fully_read || info.running || info.maybe_running) {
            return {};
        }
        files.insert(files.end(), rank.rank_files.begin(), rank.rank_files.end());
        files.insert(files.end(), rank.vector_files.begin(), rank.vector_files.end());
        files.insert(files.end(), rank.parent_files.begin(), rank.parent_files.end());
    }
    return files;
}

Prepared prepare_folders(const std::vector<std::string>& folders,
                         const discover::Workspace& workspace, Sizes sizes, Output output) {
    const std::vector<discover::KeyGroup> groups = discover::find_processes(folders);
    discover::Tails tails(workspace.tails());
    JobTimes times;
    // Taken first, so that no call is thought to have lasted longer than it has.
    times.read_wall_ns = discover::wall_time_now();
    discover::ChosenJob chosen = discover::choose_job(groups, tails);
    std::vector<discover::ScannedProcess>& ranks = chosen.ranks;
    times.note = find_launch_note(ranks);
    times.is_kept = output == Output::kept;
    times.scratch_file = workspace.file("clocks");

    Prepared prepared;
    Job& job = prepared.work.job;
    Plan& plan = prepared.work.plan;
    prepared.notices = std::move(chosen.notices);
    prepared.work.output = workspace.output();
    plan.sizes = sizes;
    plan.workspace = workspace.file("");
    plan.files = {workspace.tails()};
    job.troubles = std::move(chosen.troubles);
    describe_job(ranks, job);
    describe_by_clock(ranks);
    plan.ranks.resize(job.ranks.size());
    const bool sites_resolved = number_definitions(ranks, job, plan);

    clocks::ClockDomains domains;
    times.last_ticks.resize(job.ranks.size());
    for (discover::ScannedProcess& rank : ranks) {
        const std::int32_t number = rank.membership().rank;
        job.ranks[number] = describe_rank(rank, times.note && times.note->exit_status);
        job.ranks[number].host = domains.add(rank.process, rank.anchors, rank.ready_ticks);
        times.last_ticks[number] = rank.last_ticks;
        add_streams(rank, plan);
    }
    count_events(plan, job);
    if (sites_resolved) {
        prepared.spent_files = spent_files(ranks, job);
    }
    times.clocks.emplace(domains);
    times.apply_clocks(prepared.work);
    prepared.work.settle_times = [times = std::move(times)](MergeWork& work, auto surveys,
                                                            const ObserveJob& observe) mutable {
        times.settle(work, surveys, observe);
    };
    return prepared;
}

}  // namespace

Prepared prepare(const std::vector<std::string>& inputs, const discover::Workspace& workspace,
                 Sizes sizes, Output output) {
    if (inputs.size() != 1 || !std::filesystem::is_regular_file(inputs.front())) {
        return prepare_folders(inputs, workspace, sizes, output);
    }
    const File file(inputs.front());
    if (storage::merged_file_version(file) == storage::format_version) {
        throw Error(ErrorKind::usage,
                    file.path() + " is already merged, in the current format; give a job's folder");
    }
    return {import_version_1(file, workspace), {}, {}};
}

}  // namespace mpitap::engine
