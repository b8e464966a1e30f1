#include "core/tables/job_state.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>

#include "core/support/units.hpp"

namespace mpitap::inline tables {
namespace {

/// How many sentences of one kind are given before the rest are only counted.
constexpr std::size_t most_of_a_kind = 4;

template <typename Predicate>
RankList ranks_where(const Job& job, Predicate wanted) {
    RankList ranks;
    for (std::size_t rank = 0; rank < job.ranks.size(); ++rank) {
        if (wanted(job.ranks[rank])) {
            ranks.push_back(static_cast<std::int32_t>(rank));
        }
    }
    return ranks;
}

RankList ranks_ending(const Job& job, Ending ending) {
    return ranks_where(job, [&](const RankInfo& rank) {
        return rank.present && !rank.running && rank.termination.ending == ending;
    });
}

std::string describe_gaps(const Job& job, const RankList& ranks) {
    std::uint64_t lost = 0;
    std::size_t gaps = 0;
    bool exact = true;
    for (const RankInfo& rank : job.ranks) {
        for (const Gap& gap : rank.gaps) {
            lost += gap.events.value_or(0);
            exact &= gap.events.has_value();
            ++gaps;
        }
    }
    const std::string amount = lost == 0 ? "An unknown number of calls"
                                         : (exact ? "" : "At least ") + counted(lost, "call");
    return fmt::format("{} of {} {} lost, in {}; 'mpitap info' lists where.", amount,
                       describe_ranks(ranks), lost == 1 ? "is" : "are", counted(gaps, "gap"));
}

/// Ranks with the same trouble share a sentence.
std::vector<std::string> describe_rank_troubles(const Job& job) {
    std::vector<std::pair<std::string_view, RankList>> groups;
    std::map<std::string_view, std::size_t> group_of;
    for (std::size_t rank = 0; rank < job.ranks.size(); ++rank) {
        for (const std::string& trouble : job.ranks[rank].troubles) {
            const auto [place, is_new] = group_of.try_emplace(trouble, groups.size());
            if (is_new) {
                groups.emplace_back(trouble, RankList());
            }
            groups[place->second].second.push_back(static_cast<std::int32_t>(rank));
        }
    }
    std::vector<std::string> sentences;
    sentences.reserve(groups.size());
    for (const auto& [trouble, ranks] : groups) {
        sentences.push_back(fmt::format("On {}: {}{}", describe_ranks(ranks), trouble,
                                        trouble.ends_with('.') ? "" : "."));
    }
    return sentences;
}

void append_first_few(std::vector<std::string>& notices, const std::vector<std::string>& more,
                      bool all) {
    const std::size_t shown = all ? more.size() : std::min(more.size(), most_of_a_kind);
    notices.insert(notices.end(), more.begin(), more.begin() + static_cast<std::ptrdiff_t>(shown));
    if (shown < more.size()) {
        notices.push_back(
            fmt::format("And {} more; 'mpitap info --all' lists them.", more.size() - shown));
    }
}

std::string describe_launcher(const Job& job) {
    if (!job.launch || job.launch->exit_status.value_or(0) == 0) {
        return "";
    }
    return fmt::format(" The launcher returned {}.", *job.launch->exit_status);
}

/// Of ranks that ended alike, those with the code of the one that ended first.
std::pair<RankList, std::int32_t> first_to_end(const Job& job, const RankList& ranks) {
    const std::vector<std::int32_t> all = ranks.expanded();
    const Termination first =
        job.ranks[*std::min_element(all.begin(), all.end(),
                                    [&](auto left, auto right) {
                                        return job.ranks[left].last_ns < job.ranks[right].last_ns;
                                    })]
            .termination;
    const auto is_alike = [&](const RankInfo& rank) {
        return rank.termination.ending == first.ending && rank.termination.code == first.code;
    };
    return {ranks_where(job, is_alike), first.code};
}

JobEnding ending_of_ranks(const Job& job) {
    const RankList running = ranks_where(job, [](const RankInfo& rank) { return rank.running; });
    if (!running.empty()) {
        return {JobState::running,
                fmt::format("The job was still running on {} when its files were read.",
                            describe_ranks(running))};
    }
    if (const RankList aborted = ranks_ending(job, Ending::aborted); !aborted.empty()) {
        const auto [ranks, code] = first_to_end(job, aborted);
        return {JobState::aborted, fmt::format("The job aborted: {} called MPI_Abort with code {}.",
                                               describe_ranks(ranks), code)};
    }
    if (const RankList exited = ranks_ending(job, Ending::exited); !exited.empty()) {
        const auto [ranks, code] = first_to_end(job, exited);
        return {JobState::died,
                fmt::format("The job died: {} exited with status {} without MPI_Finalize.",
                            describe_ranks(ranks), code)};
    }
    const RankList silent = ranks_ending(job, Ending::unknown);
    if (silent.empty()) {
        const bool all_present = std::all_of(job.ranks.begin(), job.ranks.end(),
                                             [](const RankInfo& rank) { return rank.present; });
        return {JobState::finished,
                all_present ? "The job finished: every rank finalized."
                            : "The job finished: every rank that left files finalized."};
    }
    const RankList stopped = ranks_where(job, [](const RankInfo& rank) {
        return rank.present && rank.termination.ending == Ending::unknown && !rank.end_lost;
    });
    if (stopped.empty()) {
        return {JobState::unknown,
                fmt::format("How the job ended is not known: the trace of {} lacks its end.",
                            describe_ranks(silent))};
    }
    if (stopped == ranks_where(job, [](const RankInfo& rank) {
            return rank.maybe_running && !rank.end_lost;
        })) {
        return {JobState::unknown,
                fmt::format("The job was killed, or is still running on other hosts: {} had not "
                            "finalized when the files were read.",
                            describe_ranks(stopped))};
    }
    return {JobState::died,
            fmt::format("The job died: {} stopped without finalizing.", describe_ranks(stopped))};
}

}  // namespace

bool records_all_ranks(const Job& job) {
    return std::all_of(job.ranks.begin(), job.ranks.end(),
                       [](const RankInfo& rank) { return rank.present && rank.selected; });
}

std::string program_name(const std::vector<std::string>& command) {
    if (command.empty()) {
        return "program";
    }
    const std::string name = std::filesystem::path(command.front()).filename();
    const auto script = std::find_if(command.begin(), command.end(),
                                     [](const std::string& word) { return word.ends_with(".py"); });
    const bool runs_script = name.starts_with("python") && script != command.end();
    return runs_script ? std::filesystem::path(*script).stem().string() : name;
}

std::string describe_ranks(const RankList& ranks) {
    constexpr std::size_t longest = 40;
    const std::string text = ranks.text();
    if (text.size() <= longest) {
        return (ranks.size() == 1 ? "rank " : "ranks ") + text;
    }
    return fmt::format("{} ({},...)", counted(ranks.size(), "rank"),
                       text.substr(0, text.rfind(',', longest)));
}

std::vector<std::string> missing_notices(const Job& job, bool all) {
    std::vector<std::string> notices;
    const RankList missing = ranks_where(job, [](const RankInfo& rank) { return !rank.present; });
    if (!missing.empty()) {
        notices.push_back(
            fmt::format("There is no trace of {}, in a job of {}. If hosts wrote to their own "
                        "disks, give every folder to "
                        "'mpitap merge'.",
                        describe_ranks(missing), counted(job.ranks.size(), "rank")));
    }
    const RankList unselected =
        ranks_where(job, [](const RankInfo& rank) { return rank.present && !rank.selected; });
    if (!unselected.empty()) {
        notices.push_back(
            fmt::format("MPITAP_RANKS left out the calls of {}.", describe_ranks(unselected)));
    }
    const RankList gapped =
        ranks_where(job, [](const RankInfo& rank) { return !rank.gaps.empty(); });
    if (!gapped.empty()) {
        notices.push_back(describe_gaps(job, gapped));
    }
    append_first_few(notices, describe_rank_troubles(job), all);
    append_first_few(notices, job.troubles, all);
    return notices;
}

JobEnding job_ending(const Job& job) {
    JobEnding ending = ending_of_ranks(job);
    ending.sentence += describe_launcher(job);
    return ending;
}

std::string_view name_of(JobState state) {
    constexpr std::array<std::string_view, 5> names{"finished", "running", "aborted", "died",
                                                    "unknown"};
    return names[static_cast<std::size_t>(state)];
}

}  // namespace mpitap::inline tables
