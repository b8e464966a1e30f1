#include "core/analysis/diagnose/state_tables.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/analysis/diagnose/wording.hpp"
#include "core/tables/columns.hpp"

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
    struct Row : ThreadState {  // the briefest of its group
        RankList ranks, needed;
        bool needs_any;
        std::int64_t age_ns;
    };
    std::vector<const ThreadState*> threads;
    for (const RankState& rank : states.ranks) {
        for (const ThreadState& thread : rank.threads) {
            if (selection.has_rank(thread.rank)) {
                threads.push_back(&thread);
            }
        }
    }
    std::vector<Row> rows;
    for (const AlikeThreads& group : group_alike(threads)) {
        const RankList needed = needed_by(states, group.threads);
        const bool is_any =
            needed.size() > 1 && std::all_of(group.threads.begin(), group.threads.end(),
                                             [](auto* one) { return needs_any_one(*one); });
        std::int64_t age_ns = 0;
        for (const std::int32_t rank : group.ranks) {
            age_ns = std::max(age_ns, age_of(job, rank).value_or(0));
        }
        rows.push_back({*group.briefest, RankList(group.ranks), needed, is_any, age_ns});
    }
    Columns<Row> columns;
    columns.plain("ranks", "Ranks", &Row::ranks);
    columns.plain("state", "", [](auto& row) { return wording::name_of(row.kind); });
    columns.plain("call", "", &Row::call);
    columns.plain("description", "State", shown_state);
    columns.plain("site", "Site", [&](auto& row) { return site_cell(job, row.site); });
    columns.plain("region", "Region", [](auto& row) { return text_cell(row.region); });
    columns.plain("how_long", "For", [&](auto& row) {
        return text_cell(wording::how_long(states.ranks[row.rank], row));
    });
    columns.plain("waits_for", "", &Row::needed);
    columns.plain("waiting", "Waits for", [](auto& row) {
        return text_cell((row.needs_any ? "any of " : "") + row.needed.text());
    });
    columns.plain("note", "Note", [](auto& row) { return text_cell(row.note); });
    columns.duration("age_ns", "Unheard for",
                     [](auto& row) { return known_if(row.age_ns > 0, row.age_ns); });
    return without_unknown_columns(
        columns.table(rows, {.key = "states", .title = "Where the ranks are", .screen_rows = 12}));
}

Table ranks_table(const Job& job, const States& states, const Selection& selection) {
    std::vector<std::reference_wrapper<const ThreadState>> rows;
    for (const RankState& rank : states.ranks) {
        if (selection.has_rank(rank.main().rank)) {
            rows.emplace_back(rank.main());
        }
    }
    Columns<ThreadState> columns;
    columns.plain("rank", "", &ThreadState::rank);
    columns.plain("state", "", [](auto& row) { return wording::name_of(row.kind); });
    columns.plain("call", "", &ThreadState::call);
    columns.plain("site", "", [&](auto& row) { return site_cell(job, row.site); });
    columns.plain("waits_for", "", [&](const ThreadState& row) {
        std::vector<const ThreadState*> threads;
        for (const ThreadState& thread : states.ranks[row.rank].threads) {
            threads.push_back(&thread);
        }
        return needed_by(states, threads);
    });
    columns.plain("waits_for_any_one", "", needs_any_one);
    columns.plain("thread", "",
                  [](auto& row) { return known_if(row.call.has_value(), row.thread); });
    columns.plain("region", "", [](auto& row) { return text_cell(row.region); });
    columns.duration("since_ns", "", &ThreadState::since_ns);
    columns.duration("duration_ns", "", [&](auto& row) {
        return row.since_ns ? Cell(states.ranks[row.rank].until_ns - *row.since_ns) : Cell();
    });
    columns.plain("duration_is_exact", "", [&](auto& row) {
        return known_if(row.since_ns.has_value(), states.ranks[row.rank].until_is_exact);
    });
    columns.plain("code", "",
                  [&](auto& row) { return job.ranks[row.rank].termination.known_code(); });
    columns.plain("note", "", [](auto& row) { return text_cell(row.note); });
    columns.plain("host", "", [&](const ThreadState& row) {
        const RankInfo& rank = job.ranks[row.rank];
        return rank.present ? text_cell(job.hosts[rank.host].name) : Cell();
    });
    columns.plain("pid", "", [&](auto& row) {
        return known_if(job.ranks[row.rank].present, job.ranks[row.rank].pid);
    });
    columns.duration("age_ns", "", [&](auto& row) { return age_of(job, row.rank); });
    return columns.table(rows, {.key = "ranks", .title = "Each rank", .layout = Layout::hidden});
}

}  // namespace mpitap::diagnose
