#include "merge/discover/choice.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <tuple>

#include "core/model/limits.hpp"
#include "core/support/error.hpp"
#include "core/support/pipeline.hpp"
#include "core/support/units.hpp"
#include "core/tables/job_state.hpp"
#include "merge/discover/wall_time.hpp"

namespace mpitap::discover {
namespace {

double start_of(const ScannedProcess& process) {
    return static_cast<double>(process.process.start.wall_ns);
}

/// The latest that another rank of its job can have started. MPI_Init waits for all of them, but a
/// killed rank may have lived longer than its files show.
double reach_of(const ScannedProcess& process) {
    const double seen =
        std::max(start_of(process), static_cast<double>(process.definitions.anchor.wall_ns));
    if (!process.membership().confirmed) {
        return seen + 3600 * second_ns;
    }
    return seen + (process.termination().ending == Ending::finalized ? 0 : second_ns);
}

/// Processes of one world size that lived together.
struct Cohort {
    std::map<std::int32_t, ScannedProcess*> members;  // by rank
    std::int32_t world_size = 0;
    double start = 0;
    double end = 0;
    const ScannedProcess* double_of_a_rank = nullptr;

    [[nodiscard]] const ScannedProcess& first() const { return *members.begin()->second; }
    [[nodiscard]] bool overlaps(const Cohort& other) const {
        return start <= other.end && other.start <= end;
    }
    [[nodiscard]] const ScannedProcess* shared_rank(const Cohort& other) const {
        for (const auto& [rank, process] : other.members) {
            if (members.contains(rank)) {
                return process;
            }
        }
        return nullptr;
    }
    void absorb(const Cohort& other) {
        members.insert(other.members.begin(), other.members.end());
        start = std::min(start, other.start);
        end = std::max(end, other.end);
        double_of_a_rank = double_of_a_rank != nullptr ? double_of_a_rank : other.double_of_a_rank;
    }
};

Cohort cohort_of(ScannedProcess& process) {
    return {{{process.membership().rank, &process}},
            process.membership().world_size,
            start_of(process),
            std::max(start_of(process), static_cast<double>(process.definitions.anchor.wall_ns))};
}

bool claims_rank(const ScannedProcess& process) {
    const Membership& membership = process.membership();
    return membership.rank >= 0 && membership.rank < membership.world_size &&
           membership.world_size <= limits::ranks;
}

/// A child of a rank inherits the launcher's word, and may ask MPI something without starting it.
bool is_bystander(const ScannedProcess& process) {
    return !process.membership().confirmed && process.fully_read && process.described &&
           (process.streams.empty() || process.termination().ending == Ending::exited);
}

/// Lifetimes can be compared only on one host, since wall clocks disagree. Newest first.
std::vector<Cohort> cohorts_by_host(std::vector<ScannedProcess>& processes) {
    struct Latest {
        std::size_t cohort;
        double reach;
    };
    std::vector<Cohort> cohorts;
    std::map<std::pair<std::int32_t, std::string>, Latest> latest;
    for (ScannedProcess& process : processes) {
        if (!claims_rank(process) || is_bystander(process)) {
            continue;
        }
        const Cohort alone = cohort_of(process);
        const auto [place, is_first] = latest.try_emplace({alone.world_size, process.process.host});
        Latest& last = place->second;
        if (!is_first && alone.world_size > 1 && alone.start <= last.reach) {
            Cohort& cohort = cohorts[last.cohort];
            const bool is_double = cohort.shared_rank(alone) != nullptr;
            if (!is_double || alone.start <= cohort.end) {
                cohort.absorb(alone);
                cohort.double_of_a_rank = is_double ? &process : cohort.double_of_a_rank;
                last.reach = std::max(last.reach, reach_of(process));
                continue;
            }
        }
        last = {cohorts.size(), reach_of(process)};
        cohorts.push_back(alone);
    }
    std::reverse(cohorts.begin(), cohorts.end());
    return cohorts;
}

/// Joins the newest cohort of each host, and leaves the others in `cohorts`.
Cohort take_newest_job(std::vector<Cohort>& cohorts) {
    Cohort job = cohorts.front();
    std::set<std::string> hosts{job.first().process.host};
    std::vector<Cohort> candidates;
    std::vector<Cohort> others;
    for (Cohort& cohort : std::span(cohorts).subspan(1)) {
        const bool is_candidate = cohort.world_size == job.world_size && job.world_size > 1 &&
                                  hosts.insert(cohort.first().process.host).second;
        (is_candidate ? candidates : others).push_back(std::move(cohort));
    }
    for (Cohort& cohort : candidates) {
        const ScannedProcess* shared = job.shared_rank(cohort);
        const bool fits_only_another =
            !job.overlaps(cohort) &&
            std::any_of(others.begin(), others.end(), [&](const auto& other) {
                return other.world_size == job.world_size && other.overlaps(cohort) &&
                       other.shared_rank(cohort) == nullptr;
            });
        if (shared != nullptr && job.overlaps(cohort)) {
            job.double_of_a_rank = shared;
        }
        if (shared != nullptr || fits_only_another) {
            others.push_back(std::move(cohort));
        } else {
            job.absorb(cohort);
        }
    }
    cohorts = std::move(others);
    return job;
}

const std::string& file_of(const FoundProcess& process) {
    return (process.rank_files.empty() ? process.vector_files : process.rank_files).front();
}

void refuse_if_doubtful(const Cohort& job) {
    if (const ScannedProcess* second = job.double_of_a_rank) {
        const std::int32_t rank = second->membership().rank;
        throw Error(
            ErrorKind::foreign,
            fmt::format("{} and {} are both rank {} of {}, with one job key and at the same "
                        "time, so two jobs cannot be told apart; give a folder that "
                        "holds the files of only one",
                        file_of(*job.members.at(rank)), file_of(*second), rank, job.world_size));
    }
    // Each rank of the world takes memory, whether or not it left a file.
    constexpr std::size_t most_ranks_per_file = 1U << 16;
    if (job.members.size() * most_ranks_per_file < static_cast<std::size_t>(job.world_size)) {
        throw Error(ErrorKind::limit,
                    fmt::format("{} claims a job of {}, of which fewer than one in {} left files; "
                                "give the job's other folders too",
                                file_of(job.first()), counted(job.world_size, "rank"),
                                readable_count(most_ranks_per_file)));
    }
}

std::string describe(const FoundProcess& first, std::size_t processes) {
    return fmt::format("{} ({}{}, {}, {})", first.folder, first.process.spawned ? "spawned " : "",
                       program_name(first.process.command),
                       counted(static_cast<std::int64_t>(processes), "process", "processes"),
                       readable_wall_time(first.process.start.wall_ns));
}

/// The launcher of another MPI starts processes that each believe they are alone.
std::size_t count_lone_siblings(const Cohort& job, const std::vector<Cohort>& others) {
    const auto is_sibling = [&](const Cohort& other) {
        return other.world_size == 1 &&
               other.first().process.command == job.first().process.command &&
               job.start - other.end < 5 * second_ns;
    };
    return job.world_size == 1 && !job.first().process.launcher.empty()
               ? std::count_if(others.begin(), others.end(), is_sibling)
               : 0;
}

/// Bystanders take the places that no better claim fills: they may be ranks that ended early.
void place_bystanders(std::vector<ScannedProcess>& processes, Cohort& job, bool is_only_job) {
    for (ScannedProcess& process : processes) {
        if (claims_rank(process) && is_bystander(process) &&
            process.membership().world_size == job.world_size &&
            (is_only_job || start_of(process) >= job.start)) {
            job.absorb(cohort_of(process));
        }
    }
}

/// A parent that only waits for the child that starts MPI has the same rank in its environment.
void drop_supervisors(std::vector<ScannedProcess>& processes) {
    std::map<std::uint64_t, ScannedProcess*> child_of;
    for (ScannedProcess& process : processes) {
        if (process.process.forked_from != 0) {
            child_of[process.process.forked_from] = &process;
        }
    }
    const auto is_supervisor = [&](const ScannedProcess& process) {
        return process.process.forked_from == 0 && !process.membership().confirmed &&
               child_of.contains(process.process.id);
    };
    for (const ScannedProcess& process : processes) {
        if (is_supervisor(process) && process.liveness != Liveness::running) {
            std::vector<std::string>& files = child_of[process.process.id]->parent_files;
            files = process.rank_files;
            files.insert(files.end(), process.vector_files.begin(), process.vector_files.end());
        }
    }
    std::erase_if(processes, is_supervisor);
}

/// None if no process has a rank.
std::optional<ChosenJob> choose_within_key(std::vector<ScannedProcess>& processes,
                                           std::vector<std::string>& other_jobs) {
    drop_supervisors(processes);
    // Killed inside MPI_Init, without a launcher to say that it is alone.
    if (ScannedProcess& only = processes.front(); processes.size() == 1 && only.described &&
                                                  only.process.launcher.empty() &&
                                                  !claims_rank(only) && !is_bystander(only)) {
        only.definitions.membership->rank = 0;
        only.definitions.membership->world_size = 1;
    }
    std::vector<Cohort> cohorts = cohorts_by_host(processes);
    if (const auto last = std::find_if(processes.rbegin(), processes.rend(), claims_rank);
        cohorts.empty() && last != processes.rend()) {
        cohorts.push_back(cohort_of(*last));
    }
    if (cohorts.empty()) {
        return std::nullopt;
    }
    Cohort job = take_newest_job(cohorts);
    place_bystanders(processes, job, cohorts.empty());
    refuse_if_doubtful(job);

    ChosenJob chosen;
    std::size_t rankless = processes.size() - job.members.size();
    for (const Cohort& other : cohorts) {
        other_jobs.push_back(describe(other.first(), other.members.size()));
        rankless -= other.members.size();
    }
    if (const std::size_t siblings = count_lone_siblings(job, cohorts); siblings != 0) {
        chosen.troubles.push_back(fmt::format(
            "{} processes of one launch each ran as a job of one rank, and this is one of them. "
            "The "
            "launcher probably belongs to another MPI than the program: use the mpiexec that goes "
            "with its mpicc.",
            siblings + 1));
    }
    if (rankless != 0) {
        chosen.notices.push_back(
            fmt::format("Left out {} that called MPI but never became a rank.",
                        counted(static_cast<std::int64_t>(rankless), "process", "processes")));
    }
    for (const auto& [rank, process] : job.members) {
        chosen.ranks.push_back(std::move(*process));
    }
    return chosen;
}

std::string name_the_rest(const ChosenJob& chosen, const std::vector<std::string>& others) {
    constexpr std::size_t most_named = 5;
    std::string sentence =
        fmt::format("Took the newest job, {}. Give a job's own folder to take another: ",
                    describe(chosen.ranks.front(), chosen.ranks.size()));
    for (std::size_t other = 0; other < std::min(others.size(), most_named); ++other) {
        sentence += (other == 0 ? "" : "; ") + others[other];
    }
    if (others.size() > most_named) {
        sentence += fmt::format("; and {} more", others.size() - most_named);
    }
    return sentence + ".";
}

}  // namespace

ChosenJob choose_job(const std::vector<KeyGroup>& groups, Tails& tails) {
    std::optional<ChosenJob> chosen;
    std::vector<std::string> other_jobs;
    for (const KeyGroup& group : groups) {
        if (!chosen) {
            std::vector<ScannedProcess> processes(group.processes.size());
            pipeline(
                "reading ranks", processes.size(),
                [&](std::size_t process) {
                    processes[process] = scan_process(group.processes[process], tails);
                    return Sequel();
                },
                Backlog::any);
            if ((chosen = choose_within_key(processes, other_jobs))) {
                chosen->troubles.insert(chosen->troubles.end(), group.troubles.begin(),
                                        group.troubles.end());
                continue;
            }
        }
        other_jobs.push_back(describe(group.processes.front(), group.processes.size()));
    }
    if (!chosen) {
        throw Error(ErrorKind::foreign,
                    fmt::format("no process in {} got as far as having a rank; see why MPI did not "
                                "start in the job's own output",
                                other_jobs.front()));
    }
    if (!other_jobs.empty()) {
        chosen->notices.push_back(name_the_rest(*chosen, other_jobs));
    }
    return std::move(*chosen);
}

}  // namespace mpitap::discover
