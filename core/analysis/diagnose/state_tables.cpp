#include "core/analysis/diagnose/state_tables.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/analysis/diagnose/wording.hpp"

namespace mpitap::diagnose {
namespace {

/// Everybody that these threads need, in order.
RankList needed_by(const States& states, std::span<const ThreadState* const> threads) {
    std::vector<std::int32_t> ranks;
    std::set<std::int32_t> groups;
    const bool is_one_rank = threads.front()->rank == threads.back()->rank;
    for (const ThreadState* thread : threads) {
        for (const Need& need : thread->needs) {
            if (need.of == Need::Of::one) {
                ranks.push_back(need.whom);
            } else if (groups.insert(need.whom).second) {
                const Group& group = states.groups[need.whom];
                std::copy_if(group.begin(), group.end(), std::back_inserter(ranks),
                             [&](auto rank) { return !is_one_rank || rank != thread->rank; });
            }
        }
    }
    std::erase_if(ranks, [](std::int32_t rank) { return rank < 0; });
    if (!std::is_sorted(ranks.begin(), ranks.end())) {
        std::sort(ranks.begin(), ranks.end());
    }
    ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
    return RankList(ranks);
}

bool needs_any_one(const ThreadState& thread) {
    return thread.needs.size() == 1 ? thread.needs.front().of == Need::Of::any_one
                                    : thread.needs_only_one && !thread.needs.empty();
}

Cell call_cell(const ThreadState& thread) {
    return thread.call ? text_cell(info(*thread.call).name) : Cell();
}

Cell duration_cell(const RankState& rank, const ThreadState& thread) {
    return thread.since_ns ? Cell(rank.until_ns - *thread.since_ns) : Cell();
}

/// How long before the files were read the rank was last known to be in its state.
std::optional<std::int64_t> age_of(const Job& job, std::int32_t rank) {
    const RankInfo& known = job.ranks[rank];
    if (!job.observed_ns || !(known.running || known.maybe_running)) {
        return std::nullopt;
    }
    return known.running ? 0 : std::max<std::int64_t>(*job.observed_ns - known.last_ns, 0);
}

std::string shown_state(const ThreadState& thread) {
    const bool has_left = thread.kind == StateKind::outside_mpi || thread.kind == StateKind::exited;
    std::string state(thread.kind == StateKind::outside_mpi ? "outside MPI"
                      : thread.kind == StateKind::in_call   ? "running"
                                                            : wording::name_of(thread.kind));
    if (thread.call && thread.kind != StateKind::unselected) {
        state += has_left || thread.kind == StateKind::paused ? " after " : " in ";
        state += info(*thread.call).name;
    }
    return state;
}

void untitle_empty_columns(Table& table) {
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
        if (std::all_of(table.rows.begin(), table.rows.end(),
                        [&](const std::vector<Cell>& row) { return row[column] == Cell(); })) {
            table.columns[column].title.clear();
        }
    }
}

}  // namespace

std::vector<AlikeThreads> group_alike(std::span<const ThreadState* const> threads) {
    using Key = std::tuple<StateKind, std::optional<Call>, std::uint32_t, std::string_view,
                           std::string_view>;
    std::map<Key, std::size_t> group_of;
    std::vector<AlikeThreads> groups;
    for (const ThreadState* thread : threads) {
        const Key key{thread->kind, thread->call, thread->site, thread->region, thread->note};
        const auto [place, is_new] = group_of.try_emplace(key, groups.size());
        AlikeThreads& group = is_new ? groups.emplace_back() : groups[place->second];
        if (is_new || group.ranks.back() != thread->rank) {
            group.ranks.push_back(thread->rank);
        }
        if (is_new || thread->since_ns > group.briefest->since_ns) {
            group.briefest = thread;
        }
        group.threads.push_back(thread);
    }
    const auto order = [](const AlikeThreads& group) {
        const StateKind kind = group.briefest->kind;
        return std::tuple(kind > StateKind::exited, kind == StateKind::finished,
                          group.ranks.size());
    };
    std::stable_sort(groups.begin(), groups.end(), [&](const auto& left, const auto& right) {
        return order(left) < order(right);
    });
    return groups;
}

Table states_table(const Job& job, const States& states, const Selection& selection) {
    Table table{"states",
                "Where the ranks are",
                {{"ranks", "Ranks"},
                 {"state", ""},
                 {"call", ""},
                 {"description", "State"},
                 {"site", "Site"},
                 {"region", "Region"},
                 {"how_long", "For"},
                 {"waits_for", ""},
                 {"waiting", "Waits for"},
                 {"note", "Note"},
                 {"age_ns", "Unheard for", Unit::nanoseconds}}};
    table.screen_rows = 12;
    std::vector<const ThreadState*> threads;
    for (const RankState& rank : states.ranks) {
        for (const ThreadState& thread : rank.threads) {
            if (selection.has_rank(thread.rank)) {
                threads.push_back(&thread);
            }
        }
    }
    for (const AlikeThreads& group : group_alike(threads)) {
        const ThreadState& thread = *group.briefest;
        const RankList needed = needed_by(states, group.threads);
        const bool is_any =
            needed.size() > 1 && std::all_of(group.threads.begin(), group.threads.end(),
                                             [](auto* one) { return needs_any_one(*one); });
        std::int64_t age_ns = 0;
        for (const std::int32_t rank : group.ranks) {
            age_ns = std::max(age_ns, age_of(job, rank).value_or(0));
        }
        table.rows.push_back({RankList(group.ranks), text_cell(wording::name_of(thread.kind)),
                              call_cell(thread), shown_state(thread),
                              text_cell(job.sites[thread.site].location), text_cell(thread.region),
                              text_cell(wording::how_long(states.ranks[thread.rank], thread)),
                              needed, text_cell((is_any ? "any of " : "") + needed.text()),
                              text_cell(thread.note), age_ns > 0 ? Cell(age_ns) : Cell()});
    }
    untitle_empty_columns(table);
    return table;
}

Table ranks_table(const Job& job, const States& states, const Selection& selection) {
    Table table{"ranks",
                "Each rank",
                {{"rank", ""},
                 {"state", ""},
                 {"call", ""},
                 {"site", ""},
                 {"waits_for", ""},
                 {"waits_for_any_one", ""},
                 {"thread", ""},
                 {"region", ""},
                 {"since_ns", "", Unit::nanoseconds},
                 {"duration_ns", "", Unit::nanoseconds},
                 {"duration_is_exact", ""},
                 {"code", ""},
                 {"note", ""},
                 {"host", ""},
                 {"pid", ""},
                 {"age_ns", "", Unit::nanoseconds}}};
    table.layout = Layout::hidden;
    for (const RankState& rank : states.ranks) {
        const ThreadState& main = rank.main();
        const RankInfo& known = job.ranks[main.rank];
        if (!selection.has_rank(main.rank)) {
            continue;
        }
        std::vector<const ThreadState*> threads;
        for (const ThreadState& thread : rank.threads) {
            threads.push_back(&thread);
        }
        const Ending ending = known.termination.ending;
        const bool has_code = ending == Ending::aborted || ending == Ending::exited;
        const std::optional<std::int64_t> age_ns = age_of(job, main.rank);
        table.rows.push_back(
            {std::int64_t{main.rank}, text_cell(wording::name_of(main.kind)), call_cell(main),
             text_cell(job.sites[main.site].location), needed_by(states, threads),
             needs_any_one(main), main.call ? Cell(std::int64_t{main.thread}) : Cell(),
             text_cell(main.region), main.since_ns ? Cell(*main.since_ns) : Cell(),
             duration_cell(rank, main), main.since_ns ? Cell(rank.until_is_exact) : Cell(),
             has_code ? Cell(std::int64_t{known.termination.code}) : Cell(), text_cell(main.note),
             known.present ? text_cell(job.hosts[known.host].name) : Cell(),
             known.present ? Cell(std::int64_t{known.pid}) : Cell(),
             age_ns ? Cell(*age_ns) : Cell()});
    }
    return table;
}

}  // namespace mpitap::diagnose
