#include <fmt/core.h>

#include <map>

#include "core/analysis/waits/report.hpp"
#include "core/support/units.hpp"
#include "core/tables/findings.hpp"
#include "core/tables/job_state.hpp"
#include "core/tables/statistics.hpp"

namespace mpitap::waits {
namespace {

/// Up to this many ranks, text shows waits by rank rather than summed by site.
constexpr std::size_t few_ranks = 4;
constexpr std::size_t screen_rows = 5;

Cell site_cell(const Outcome& outcome, std::uint32_t site) {
    return text_cell(outcome.job.sites[site].location);
}

Cell code_cell(const Outcome& outcome, CodeId code) {
    return code == unknown_code ? Cell() : Cell(outcome.codes.label(code));
}

/// Calls `visit` with each run of neighbouring entries that are alike.
template <typename Alike, typename Visit>
void for_each_run(std::span<const WaitEntry> entries, Alike alike, Visit visit) {
    while (!entries.empty()) {
        std::size_t count = 1;
        while (count < entries.size() && alike(entries.front().first, entries[count].first)) {
            ++count;
        }
        visit(entries.first(count));
        entries = entries.subspan(count);
    }
}

Table by_rank(const Outcome& outcome) {
    Table table{.key = "waits",
                .title = "Who waited for whom",
                .columns = {{"kind", "Kind"},
                            {"rank", "Rank"},
                            {"call", ""},
                            {"site", "Site"},
                            {"time_ns", "Waited", Unit::nanoseconds},
                            {"waits", "", Unit::count},
                            {"cause_rank", "For"},
                            {"cause_code", "Which was mostly"},
                            {"origin_rank", ""}},
                .layout = outcome.job.ranks.size() <= few_ranks ? Layout::rows : Layout::hidden,
                .screen_rows = screen_rows,
                .when_empty = "No rank is known to have waited for another."};
    const auto alike = [](const WaitKey& one, const WaitKey& other) {
        return one.place == other.place && one.rank == other.rank &&
               one.cause.rank == other.cause.rank;
    };
    for_each_run(outcome.entries, alike, [&](std::span<const WaitEntry> run) {
        WaitTotal total;
        const WaitEntry* largest = run.data();
        for (const WaitEntry& entry : run) {
            total.add(entry.second);
            largest = entry.second.time_ns > largest->second.time_ns ? &entry : largest;
        }
        const WaitKey& key = largest->first;
        table.rows.push_back({std::string(name_of(key.place.kind)), rank_cell(key.rank),
                              std::string(info(key.place.call).name),
                              site_cell(outcome, key.place.site), total.time_ns, total.waits,
                              rank_cell(key.cause.rank), code_cell(outcome, key.cause.code),
                              rank_cell(key.origin.rank)});
    });
    sort_rows(table, "time_ns");
    return table;
}

Table by_site(const Outcome& outcome) {
    Table table{.key = "wait_sites",
                .title = "Where ranks waited",
                .columns = {{"kind", "Kind"},
                            {"call", "Call"},
                            {"site", "Site"},
                            {"time_ns", "", Unit::nanoseconds},
                            {"ranks", "Ranks", Unit::count},
                            {"mean_ns", "Mean", Unit::nanoseconds},
                            {"max_ns", "Most", Unit::nanoseconds},
                            {"max_rank", "On"},
                            {"cause_rank", "For"},
                            {"cause_share", "Share", Unit::fraction}},
                .layout = outcome.job.ranks.size() <= few_ranks ? Layout::hidden : Layout::rows,
                .screen_rows = screen_rows,
                .when_empty = "No rank is known to have waited for another."};
    const auto alike = [](const WaitKey& one, const WaitKey& other) {
        return one.place == other.place;
    };
    for_each_run(outcome.entries, alike, [&](std::span<const WaitEntry> run) {
        std::int64_t time_ns = 0;
        std::map<std::int32_t, std::int64_t> waiters;
        std::map<std::int32_t, std::int64_t> causes{{absent, 0}};
        for (const auto& [key, total] : run) {
            time_ns += total.time_ns;
            waiters[key.rank] += total.time_ns;
            causes[key.cause.rank] += key.cause.rank == absent ? 0 : total.time_ns;
        }
        const WaitPlace& place = run.front().first.place;
        const auto [worst, worst_ns] = largest_of(waiters);
        const auto [cause, cause_ns] = largest_of(causes);
        table.rows.push_back({std::string(name_of(place.kind)), std::string(info(place.call).name),
                              site_cell(outcome, place.site), time_ns, std::ssize(waiters),
                              time_ns / std::ssize(waiters), worst_ns, rank_cell(worst),
                              rank_cell(cause),
                              ratio(cause_ns, cause == absent ? 0 : static_cast<double>(time_ns))});
    });
    sort_rows(table, "time_ns");
    return table;
}

Table by_origin(const Outcome& outcome) {
    Table table{.key = "wait_causes",
                .title = "Where the waiting began",
                .columns = {{"rank", "Rank"},
                            {"code", "Code"},
                            {"time_ns", "Others waited", Unit::nanoseconds},
                            {"share", "Of all waiting", Unit::fraction},
                            {"waits", "Waits", Unit::count}},
                .screen_rows = screen_rows - 1};
    std::map<Culprit, WaitTotal> origins;
    double all_ns = 0;
    for (const auto& [key, total] : outcome.entries) {
        origins[key.origin].add(total);
        all_ns += static_cast<double>(total.time_ns);
    }
    for (const auto& [origin, total] : origins) {
        table.rows.push_back(
            {rank_cell(origin.rank),
             origin.rank == absent ? Cell("many small causes") : code_cell(outcome, origin.code),
             total.time_ns, ratio(total.time_ns, all_ns), total.waits});
    }
    sort_rows(table, "time_ns");
    return table;
}

Table path_by_code(const Outcome& outcome) {
    const auto length_ns = static_cast<double>(outcome.path.length_ns());
    Table table{.key = "critical_path",
                .title = fmt::format("Critical path ({})", readable_duration(length_ns)),
                .columns = {{"rank", "Rank"},
                            {"code", "Code"},
                            {"time_ns", "Time", Unit::nanoseconds},
                            {"share", "Share", Unit::fraction},
                            {"call", ""},
                            {"from_site", ""},
                            {"to_site", ""},
                            {"region", ""}},
                .screen_rows = screen_rows};
    for (const auto& [culprit, time_ns] :
         std::map(outcome.path.times().begin(), outcome.path.times().end())) {
        if (outcome.selection.has_rank(culprit.rank)) {
            const Code& code = outcome.codes[culprit.code];
            table.rows.push_back(
                {rank_cell(culprit.rank), code_cell(outcome, culprit.code), time_ns,
                 ratio(time_ns, length_ns),
                 code.activity == Activity::in_call ? Cell(std::string(info(code.from_call).name))
                                                    : Cell(),
                 site_cell(outcome, code.from_site), site_cell(outcome, code.to_site),
                 text_cell(outcome.codes.region(culprit.code))});
        }
    }
    sort_rows(table, "time_ns");
    return table;
}

Table path_by_rank(const Outcome& outcome) {
    Table table{.key = "critical_ranks",
                .title = "Critical path by rank",
                .columns = {{"rank", "Rank"},
                            {"time_ns", "Time", Unit::nanoseconds},
                            {"share", "Share", Unit::fraction},
                            {"mpi_ns", "In MPI", Unit::nanoseconds}},
                .screen_rows = 3};
    std::map<std::int32_t, std::pair<std::int64_t, std::int64_t>> ranks;
    for (const auto& [culprit, time_ns] : outcome.path.times()) {
        if (outcome.selection.has_rank(culprit.rank)) {
            const Code& code = outcome.codes[culprit.code];
            const bool in_mpi = code.activity == Activity::in_call && info(code.from_call).is_mpi();
            ranks[culprit.rank].first += time_ns;
            ranks[culprit.rank].second += in_mpi ? time_ns : 0;
        }
    }
    const auto length_ns = static_cast<double>(outcome.path.length_ns());
    for (const auto& [rank, times] : ranks) {
        table.rows.push_back(
            {rank_cell(rank), times.first, ratio(times.first, length_ns), times.second});
    }
    sort_rows(table, "time_ns");
    return table;
}

Table path_by_time(const Outcome& outcome) {
    Table table{.key = "critical_segments",
                .title = "Critical path in order of time",
                .columns = {{"from_ns", "From", Unit::nanoseconds},
                            {"to_ns", "To", Unit::nanoseconds},
                            {"rank", "Rank"},
                            {"mixed", "Mixed"}},
                .layout = Layout::hidden};
    for (const PathSegment& segment : outcome.path.segments()) {
        if (outcome.selection.has_rank(segment.rank)) {
            table.rows.push_back(
                {segment.from_ns, segment.to_ns, rank_cell(segment.rank), segment.mixed});
        }
    }
    return table;
}

const char* all_clear(const Job& job) {
    if (job_ending(job).state != JobState::finished) {
        return "No wait that ended; 'mpitap diagnose' shows who still waits for whom.";
    }

    return records_all_ranks(job) ? "Nothing: no rank holds the others up for long."
                                  : "Nothing among the ranks that were recorded.";
}

}  // namespace

std::vector<Table> tables_of(const Outcome& outcome) {
    std::vector<Table> tables;
    for (const auto make :
         {by_rank, by_site, by_origin, path_by_code, path_by_rank, path_by_time}) {
        tables.push_back(make(outcome));
    }
    tables.push_back(findings_table("wait_findings", findings_of(outcome), all_clear(outcome.job)));
    return tables;
}

}  // namespace mpitap::waits
