#include "core/analysis/diagnose/verdict.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "core/analysis/diagnose/state_tables.hpp"
#include "core/analysis/diagnose/wording.hpp"
#include "core/support/units.hpp"
#include "core/tables/columns.hpp"
#include "core/tables/job_state.hpp"

namespace mpitap::diagnose {
namespace {

using wording::agreeing;

constexpr std::size_t most_causes = 4;
constexpr std::size_t most_named = 6;

bool has_died(const ThreadState& thread) { return thread.kind <= StateKind::exited; }

bool names_whom_it_needs(const ThreadState& thread) {
    return std::any_of(thread.needs.begin(), thread.needs.end(),
                       [](const Need& need) { return need.whom >= 0; });
}

/// Completes "rank 3 ...".
std::string predicate(const Job& job, const States& states, const AlikeThreads& group) {
    const ThreadState& thread = *group.briefest;
    const std::string_view is = agreeing(group.ranks, "is", "are");
    const std::string place = thread.call ? wording::place(job, thread) : "";
    const std::string note = thread.note.empty() ? "" : " (" + thread.note + ")";
    const std::string time = wording::how_long(states.ranks[thread.rank], thread);
    switch (thread.kind) {
        case StateKind::aborted:
            return fmt::format("called {} with {}", place.empty() ? "MPI_Abort" : place,
                               thread.note);
        case StateKind::failed:
            return fmt::format("failed in {}{}", place, note);
        case StateKind::exited:
            return fmt::format("exited with {}{}", thread.note,
                               place.empty() ? "" : " after " + place);
        case StateKind::outside_mpi:
            return fmt::format("left {} and made no MPI call for {}{}", place, time, note);
        case StateKind::finished:
            return fmt::format("{} finalized", agreeing(group.ranks, "has", "have"));
        case StateKind::missing:
            return "left no trace";
        case StateKind::paused:
        case StateKind::unselected:
            return fmt::format("{} not being recorded", is);
        case StateKind::unknown:
            return fmt::format("{} in an unknown state{}", is, note);
        default:
            return fmt::format("{} in {}{}", is, place, note);
    }
}

}  // namespace

Verdict::Verdict(const Job& job, const States& states)
    : job_(job),
      states_(states),
      apparent_(states, WaitGraph::Belief::apparent),
      deadlocks_(WaitGraph(states, WaitGraph::Belief::proven).deadlocks()),
      suspects_(apparent_.deadlocks()) {
    std::vector<bool> is_deadlocked(states.ranks.size());
    for (const Deadlock& deadlock : deadlocks_) {
        is_deadlocked[deadlock.ranks.front()] = true;
    }
    std::erase_if(suspects_, [&](const Deadlock& suspect) {
        return std::any_of(suspect.ranks.begin(), suspect.ranks.end(),
                           [&](std::int32_t rank) { return is_deadlocked[rank]; });
    });
}

std::string Verdict::describe_cycle(const Deadlock& deadlock) const {
    const std::vector<const ThreadState*>& cycle = deadlock.cycle;
    const auto waiter = [&](std::size_t index) {
        return fmt::format("rank {} in {}", cycle[index]->rank,
                           wording::place(job_, *cycle[index]));
    };
    if (cycle.size() == 1) {
        return wording::capitalized(waiter(0)) + " waits for itself.";
    }
    std::string text = wording::capitalized(waiter(0)) + " waits for " + waiter(1);
    const std::size_t shown = cycle.size() <= most_named ? cycle.size() : 2;
    for (std::size_t index = 2; index < shown; ++index) {
        text += ", which waits for " + waiter(index);
    }
    if (shown < cycle.size()) {
        text += fmt::format(", and so on through {} to {}",
                            counted(std::ssize(cycle) - shown - 1, "more rank"),
                            waiter(cycle.size() - 1));
    }
    text += fmt::format(", which waits for rank {}.", cycle.front()->rank);
    if (deadlock.ranks.size() > cycle.size()) {
        text += fmt::format(" In all, {} wait for each other.", wording::ranks(deadlock.ranks));
    }
    return text;
}

std::string Verdict::describe_doubts(const Deadlock& deadlock) const {
    std::set<std::string_view> doubts;
    for (const std::int32_t rank : deadlock.ranks) {
        for (const ThreadState& thread : states_.ranks[rank].threads) {
            if (thread.kind != StateKind::blocked) {
                doubts.insert(thread.kind == StateKind::polling
                                  ? "a rank that polls may stop polling"
                                  : "another thread may yet act");
                continue;
            }
            for (const Need& need : thread.needs) {
                if (need.doubt != Doubt::none) {
                    doubts.insert(
                        need.doubt == Doubt::hidden
                            ? "the trace does not show which messages and collectives are pending"
                            : "MPI may let a call return without its partner");
                }
            }
        }
    }
    const std::string text = fmt::to_string(fmt::join(doubts, ", and "));
    return fmt::format(" It is not certain, because {}.",
                       text.empty() ? "a rank that they also wait for may yet act" : text);
}

std::vector<std::string> Verdict::describe_causes() const {
    std::vector<const ThreadState*> causes;
    for (const RankState& rank : states_.ranks) {
        const ThreadState& main = rank.main();
        if (has_died(main) || (apparent_.is_awaited(main.rank) && !names_whom_it_needs(main))) {
            causes.push_back(&main);
        }
    }
    std::vector<AlikeThreads> groups = group_alike(causes);
    groups.resize(std::min(groups.size(), most_causes));
    std::vector<std::string> sentences;
    for (const AlikeThreads& group : groups) {
        std::string text = fmt::format("{} {}.", wording::capitalized(wording::ranks(group.ranks)),
                                       predicate(job_, states_, group));
        const std::vector<std::int32_t> waiting = apparent_.waiting_for(group.ranks);
        if (!waiting.empty()) {
            text += fmt::format(" {} {} for {}.", wording::capitalized(wording::ranks(waiting)),
                                agreeing(waiting, "waits", "wait"),
                                agreeing(group.ranks, "it", "them"));
        }
        if (group.briefest->kind == StateKind::outside_mpi && !job_.ranks[group.ranks[0]].running) {
            text +=
                fmt::format(" The trace does not show whether {} still computing or had crashed.",
                            agreeing(group.ranks, "it was", "they were"));
        }
        sentences.push_back(std::move(text));
    }
    return sentences;
}

Table Verdict::summary() const {
    using Row = std::pair<std::string_view, std::string>;
    std::vector<Row> rows;
    const JobEnding ending = job_ending(job_);
    rows.emplace_back(name_of(ending.state), ending.sentence);
    std::vector<std::int32_t> deadlocked;
    for (const Deadlock& deadlock : deadlocks_) {
        deadlocked.insert(deadlocked.end(), deadlock.ranks.begin(), deadlock.ranks.end());
    }
    std::sort(deadlocked.begin(), deadlocked.end());
    if (!deadlocked.empty()) {
        const std::vector<std::int32_t> held = apparent_.waiting_for(deadlocked);
        rows.emplace_back(
            "deadlock",
            fmt::format("{} {} deadlocked{}.", wording::capitalized(wording::ranks(deadlocked)),
                        agreeing(deadlocked, "is", "are"),
                        held.empty() ? "" : ", which holds up " + wording::ranks(held)));
    }
    for (const std::string& sentence : describe_causes()) {
        rows.emplace_back("cause", sentence);
    }
    if (deadlocks_.empty() && suspects_.empty() && ending.state != JobState::finished) {
        rows.emplace_back("no_deadlock",
                          "The trace shows no cycle of ranks that wait for each other.");
    }
    Columns<Row> columns;
    columns.plain("kind", "", &Row::first);
    columns.plain("sentence", "Verdict", &Row::second);
    return columns.table(rows, {.key = "verdict", .layout = Layout::sentences});
}

Table Verdict::cycle_table(bool is_proven, const Selection& selection) const {
    std::vector<Deadlock> rows = is_proven ? deadlocks_ : suspects_;
    std::erase_if(rows, [&](auto& row) {
        return std::none_of(row.ranks.begin(), row.ranks.end(),
                            [&](std::int32_t rank) { return selection.has_rank(rank); });
    });
    Columns<Deadlock> columns;
    columns.plain("ranks", "", [](auto& row) { return RankList(row.ranks); });
    columns.plain("cycle", "", [](const Deadlock& row) {
        RankList cycle;
        for (const ThreadState* thread : row.cycle) {
            cycle.push_back(thread->rank);
        }
        return cycle;
    });
    columns.plain("sentence", "Cycle", [&](auto& row) {
        return describe_cycle(row) + (is_proven ? "" : describe_doubts(row));
    });
    return columns.table(rows, {.key = is_proven ? "deadlocks" : "possible_deadlocks",
                                .title = is_proven ? "Deadlock" : "Possible deadlock",
                                .layout = Layout::sentences,
                                .screen_rows = 2});
}

Table Verdict::deadlocks(const Selection& selection) const { return cycle_table(true, selection); }

Table Verdict::possible_deadlocks(const Selection& selection) const {
    return cycle_table(false, selection);
}

}  // namespace mpitap::diagnose
