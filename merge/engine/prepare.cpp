#include "merge/engine/prepare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "core/storage/launch_note.hpp"
#include "core/support/hash.hpp"
#include "merge/clocks/align.hpp"
#include "merge/discover/choice.hpp"
#include "merge/discover/wall_time.hpp"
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

void add_sources(discover::ScannedProcess& rank, Plan& plan) {
    const auto first_file = static_cast<std::uint32_t>(plan.files.size());
    for (const std::string& path : rank.rank_files) {
        plan.files.push_back(std::filesystem::absolute(path));
    }
    for (auto& [stream, blocks] : std::exchange(rank.streams, {})) {
        for (discover::Block& block : blocks) {
            block.file = block.file < rank.rank_files.size() ? first_file + block.file : tails_file;
        }
        plan.sources.push_back({rank.membership().rank, stream.thread, std::move(blocks)});
    }
}

std::vector<LateOutcome> translated_outcomes(const discover::ScannedProcess& rank,
                                             const Plan& plan) {
    const std::int32_t number = rank.membership().rank;
    std::vector<LateOutcome> outcomes = rank.definitions.late_outcomes;
    for (LateOutcome& outcome : outcomes) {
        translate_peer(plan, plan.translations[number], number, outcome.comm, outcome.peer);
    }
    std::stable_sort(outcomes.begin(), outcomes.end(), [](const auto& left, const auto& right) {
        return left.request < right.request;
    });
    return outcomes;
}

/// All but its times and its counts of events.
RankInfo describe_rank(const discover::ScannedProcess& rank, const Plan& plan,
                       bool launcher_ended) {
    RankInfo info;
    info.present = true;
    info.selected = rank.membership().selected;
    info.running = rank.liveness == discover::Liveness::running;
    info.maybe_running = rank.liveness == discover::Liveness::unknown && !launcher_ended;
    info.host = plan.translations[rank.membership().rank].host;
    info.pid = rank.process.pid;
    info.termination = rank.termination();
    info.end_lost = rank.end_lost;
    info.late_outcomes = translated_outcomes(rank, plan);
    info.troubles = rank.definitions.troubles;
    return info;
}

void count_events(const Plan& plan, Job& job) {
    for (const Source& source : plan.sources) {
        RankInfo& rank = job.ranks[source.rank];
        rank.threads = std::max(rank.threads, source.thread + 1);
        for (const discover::Block& block : source.blocks) {
            rank.events += block.events - block.repeated;
            job.events += block.events - block.repeated;
        }
    }
}

void time_blocks(Plan& plan) {
    for (Source& source : plan.sources) {
        const clocks::Conversion& convert = plan.conversions[plan.translations[source.rank].host];
        std::int64_t time = 0;
        for (discover::Block& block : source.blocks) {
            block.first_ns = time = std::max(time, convert(block.first_ticks));
            block.last_ns = time = std::max(time, convert(block.last_ticks));
        }
    }
}

/// Sets every time in the job and the plan from what the clocks now say.
void apply_clocks(const clocks::Clocks& clocks, const std::vector<discover::ScannedProcess>& ranks,
                  Job& job, Plan& plan) {
    job.hosts = clocks.hosts();
    job.start_wall_ns =
        std::clamp<std::int64_t>(clocks.start_wall_ns(), 0, clocks::Conversion::latest_ns);
    plan.conversions.clear();
    for (std::uint32_t host = 0; host < job.hosts.size(); ++host) {
        plan.conversions.push_back(clocks.conversion(host));
    }
    time_blocks(plan);
    job.duration_ns = 0;
    for (const discover::ScannedProcess& rank : ranks) {
        RankInfo& info = job.ranks[rank.membership().rank];
        const clocks::Conversion& convert = plan.conversions[info.host];
        info.first_ns = info.last_ns = convert(rank.last_ticks);
        job.duration_ns = std::max(job.duration_ns, info.last_ns);
        info.gaps.clear();
        for (const discover::Loss& loss : rank.losses) {
            const std::int64_t from = convert(loss.from_ticks);
            info.gaps.push_back(
                {loss.thread, from,
                 loss.to_ticks == never ? never : std::max(from, convert(loss.to_ticks)),
                 loss.events});
        }
    }
    for (const Source& source : plan.sources) {
        std::int64_t& first = job.ranks[source.rank].first_ns;
        first = std::min(first, source.blocks.front().first_ns);
    }
}

/// The job under the clocks as first guessed. Unlike other traces it gives only the events that
/// start in a window.
class FirstGuess : public Trace {
public:
    explicit FirstGuess(const Prepared& prepared) : prepared_(prepared) {}

    [[nodiscard]] const Job& job() const override { return prepared_.job; }
    void read(Window window, const Visitor& visit) const override {
        merge_window(prepared_.work, window, visit);
    }

private:
    const Prepared& prepared_;
};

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

}  // namespace

Prepared prepare(const std::vector<discover::KeyGroup>& groups,
                 const discover::Workspace& workspace, Sizes sizes) {
    discover::Tails tails(workspace.tails());
    // Taken first, so that no call is thought to have lasted longer than it has.
    const std::int64_t read_wall_ns = discover::wall_time_now();
    discover::ChosenJob chosen = discover::choose_job(groups, tails);
    std::vector<discover::ScannedProcess>& ranks = chosen.ranks;
    const std::optional<storage::LaunchNote> note = find_launch_note(ranks);

    Prepared prepared;
    Job& job = prepared.job;
    Plan& plan = prepared.work.plan;
    prepared.notices = std::move(chosen.notices);
    prepared.work.sizes = sizes;
    prepared.work.output = workspace.output();
    prepared.work.run_files = {1, 2};
    plan.files = {workspace.tails(), workspace.runs(0), workspace.runs(1)};
    job.troubles = std::move(chosen.troubles);
    describe_job(ranks, job);
    describe_by_clock(ranks);
    plan.translations.resize(job.ranks.size());
    const bool sites_resolved = number_definitions(ranks, job, plan);

    clocks::ClockDomains domains;
    for (discover::ScannedProcess& rank : ranks) {
        const std::int32_t number = rank.membership().rank;
        plan.translations[number].host = domains.add(rank.process, rank.anchors, rank.ready_ticks);
        job.ranks[number] = describe_rank(rank, plan, note && note->exit_status);
        add_sources(rank, plan);
    }
    count_events(plan, job);

    clocks::Clocks clocks(domains);
    apply_clocks(clocks, ranks, job, plan);
    clocks::align(
        clocks, FirstGuess(prepared), [&] { apply_clocks(clocks, ranks, job, plan); },
        workspace.clock_evidence());
    for (std::string& trouble : clocks.troubles()) {
        job.troubles.push_back(std::move(trouble));
    }

    if (note) {
        job.launch = {
            note->command, note->exit_status,
            note->end_wall_ns ? std::optional(clocks.from_wall(*note->end_wall_ns)) : std::nullopt};
    }
    if (std::any_of(job.ranks.begin(), job.ranks.end(),
                    [](const RankInfo& rank) { return rank.running || rank.maybe_running; })) {
        job.observed_ns = clocks.from_wall(read_wall_ns);
    }
    if (sites_resolved) {
        prepared.spent_files = spent_files(ranks, job);
    }
    return prepared;
}

}  // namespace mpitap::engine
