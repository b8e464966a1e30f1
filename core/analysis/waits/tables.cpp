#include <fmt/core.h>

#include <map>

#include "core/analysis/waits/report.hpp"
#include "core/support/sorting.hpp"
#include "core/support/sums.hpp"
#include "core/support/units.hpp"
#include "core/tables/columns.hpp"
#include "core/tables/findings.hpp"
#include "core/tables/job_state.hpp"
#include "core/tables/statistics.hpp"

namespace mpitap::waits {
namespace {

/// Up to this many ranks, text shows waits by rank rather than summed by site.
constexpr std::size_t few_ranks = 4;
constexpr std::size_t screen_rows = 5;
constexpr const char* no_waits = "No rank is known to have waited for another.";

Cell code_cell(const Outcome& outcome, const Code& code) {
    return text_cell(label_of(code, outcome.trace));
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
    struct Row : Count {
        WaitKey key;  // of the largest entry
    };
    std::vector<Row> rows;
    const auto alike = [](const WaitKey& one, const WaitKey& other) {
        return one.place == other.place && one.rank == other.rank &&
               one.cause.rank == other.cause.rank;
    };
    for_each_run(outcome.entries, alike, [&](std::span<const WaitEntry> run) {
        Count total;
        const WaitEntry* largest = run.data();
        for (const WaitEntry& entry : run) {
            add_to(total, entry.second);
            largest = entry.second.time_ns > largest->second.time_ns ? &entry : largest;
        }
        rows.push_back({total, largest->first});
    });
    sort_largest_first(rows, &Row::time_ns);
    Columns<Row> columns;
    columns.plain("kind", "Kind", [](auto& row) { return name_of(row.key.place.kind); });
    columns.plain("rank", "Rank", [](auto& row) { return rank_cell(row.key.rank); });
    columns.plain("call", "", [](auto& row) { return row.key.place.call; });
    columns.plain("site", "Site",
                  [&](auto& row) { return site_cell(outcome.trace.job(), row.key.place.site); });
    columns.duration("time_ns", "Waited", &Row::time_ns);
    columns.count("waits", "", &Row::waits);
    columns.plain("cause_rank", "For", [](auto& row) { return rank_cell(row.key.cause.rank); });
    columns.plain("cause_code", "Which was mostly",
                  [&](auto& row) { return code_cell(outcome, row.key.cause.code); });
    columns.plain("origin_rank", "", [](auto& row) { return rank_cell(row.key.origin.rank); });
    return columns.table(
        rows,
        {.key = "waits",
         .title = "Who waited for whom",
         .layout = outcome.trace.job().ranks.size() <= few_ranks ? Layout::rows : Layout::hidden,
         .screen_rows = screen_rows,
         .when_empty = no_waits});
}

Table by_site(const Outcome& outcome) {
    struct Row : WaitPlace {
        std::int64_t time_ns, ranks, max_ns, cause_ns;
        std::int32_t max_rank, cause_rank;
    };
    std::map<WaitPlace, std::pair<std::int64_t, std::int32_t>> causes;  // the largest, lowest rank
    for (const auto& [cause, time_ns] : outcome.margins.causes) {
        auto& largest = causes[cause.place];
        largest = std::max(largest, {time_ns, -cause.rank});
    }
    std::vector<Row> rows;
    const auto alike = [](const WaitKey& one, const WaitKey& other) {
        return one.place == other.place;
    };
    for_each_run(outcome.entries, alike, [&](std::span<const WaitEntry> run) {
        std::int64_t time_ns = 0;
        std::map<std::int32_t, std::int64_t> waiters;
        for (const auto& [key, total] : run) {
            time_ns += total.time_ns;
            waiters[key.rank] += total.time_ns;
        }
        const auto [worst, worst_ns] = largest_of(waiters);
        const auto [cause_ns, cause] = causes[run.front().first.place];
        rows.push_back({run.front().first.place, time_ns, std::ssize(waiters), worst_ns, cause_ns,
                        worst, -cause});
    });
    sort_largest_first(rows, &Row::time_ns);
    Columns<Row> columns;
    columns.plain("kind", "Kind", [](auto& row) { return name_of(row.kind); });
    columns.plain("call", "Call", &Row::call);
    columns.plain("site", "Site",
                  [&](auto& row) { return site_cell(outcome.trace.job(), row.site); });
    columns.duration("time_ns", "", &Row::time_ns);
    columns.count("ranks", "Ranks", &Row::ranks);
    columns.duration("mean_ns", "Mean", [](auto& row) { return row.time_ns / row.ranks; });
    columns.duration("max_ns", "Most", &Row::max_ns);
    columns.plain("max_rank", "On", [](auto& row) { return rank_cell(row.max_rank); });
    columns.plain("cause_rank", "For", [](auto& row) { return rank_cell(row.cause_rank); });
    columns.fraction("cause_share", "Share", [](auto& row) {
        return ratio(row.cause_ns, static_cast<double>(row.time_ns));
    });
    return columns.table(
        rows,
        {.key = "wait_sites",
         .title = "Where ranks waited",
         .layout = outcome.trace.job().ranks.size() <= few_ranks ? Layout::hidden : Layout::rows,
         .screen_rows = screen_rows,
         .when_empty = no_waits});
}

Table by_origin(const Outcome& outcome) {
    using Row = std::pair<Culprit, Count>;
    std::vector<Row> rows(outcome.margins.origins.begin(), outcome.margins.origins.end());
    std::sort(rows.begin(), rows.end(),
              [](const Row& one, const Row& other) { return one.first < other.first; });
    double all_ns = 0;
    for (const Row& row : rows) {
        all_ns += static_cast<double>(row.second.time_ns);
    }
    sort_largest_first(rows, [](auto& row) { return row.second.time_ns; });
    Columns<Row> columns;
    columns.plain("rank", "Rank", [](auto& row) { return rank_cell(row.first.rank); });
    columns.plain("code", "Code", [&](auto& row) { return code_cell(outcome, row.first.code); });
    columns.duration("time_ns", "Others waited", [](auto& row) { return row.second.time_ns; });
    columns.fraction("share", "Of all waiting",
                     [&](auto& row) { return ratio(row.second.time_ns, all_ns); });
    columns.count("waits", "Waits", [](auto& row) { return row.second.waits; });
    return columns.table(
        rows,
        {.key = "wait_causes", .title = "Where the waiting began", .screen_rows = screen_rows - 1});
}

Table path_by_code(const Outcome& outcome) {
    struct Row : Culprit {
        std::int64_t time_ns;
    };
    std::vector<Row> rows;
    for (const auto& [culprit, time_ns] :
         std::map(outcome.path.times().begin(), outcome.path.times().end())) {
        if (outcome.scope.has_rank(culprit.rank)) {
            rows.push_back({culprit, time_ns});
        }
    }
    sort_largest_first(rows, &Row::time_ns);
    const auto length_ns = static_cast<double>(outcome.path.length_ns());
    Columns<Row> columns;
    columns.plain("rank", "Rank", [](auto& row) { return rank_cell(row.rank); });
    columns.plain("code", "Code", [&](auto& row) { return code_cell(outcome, row.code); });
    columns.duration("time_ns", "Time", &Row::time_ns);
    columns.fraction("share", "Share", [&](auto& row) { return ratio(row.time_ns, length_ns); });
    columns.plain("call", "", [&](auto& row) {
        return known_if(row.code.activity == Activity::in_call, row.code.from_call);
    });
    columns.plain("from_site", "",
                  [&](auto& row) { return site_cell(outcome.trace.job(), row.code.from_site); });
    columns.plain("to_site", "",
                  [&](auto& row) { return site_cell(outcome.trace.job(), row.code.to_site); });
    columns.plain("region", "",
                  [&](auto& row) { return text_cell(outcome.trace.region_path(row.code.region)); });
    return columns.table(rows,
                         {.key = "critical_path",
                          .title = fmt::format("Critical path ({})", readable_duration(length_ns)),
                          .screen_rows = screen_rows});
}

Table path_by_rank(const Outcome& outcome) {
    struct Row {
        std::int32_t rank;
        std::int64_t time_ns, mpi_ns;
    };
    std::map<std::int32_t, Row> ranks;
    for (const auto& [culprit, time_ns] : outcome.path.times()) {
        if (outcome.scope.has_rank(culprit.rank)) {
            const Code& code = culprit.code;
            const bool in_mpi = code.activity == Activity::in_call && info(code.from_call).is_mpi();
            Row& row = ranks[culprit.rank];
            row = {culprit.rank, row.time_ns + time_ns, row.mpi_ns + (in_mpi ? time_ns : 0)};
        }
    }
    std::vector<Row> rows = values_of(ranks);
    sort_largest_first(rows, &Row::time_ns);
    const auto length_ns = static_cast<double>(outcome.path.length_ns());
    Columns<Row> columns;
    columns.plain("rank", "Rank", [](auto& row) { return rank_cell(row.rank); });
    columns.duration("time_ns", "Time", &Row::time_ns);
    columns.fraction("share", "Share", [&](auto& row) { return ratio(row.time_ns, length_ns); });
    columns.duration("mpi_ns", "In MPI", &Row::mpi_ns);
    return columns.table(
        rows, {.key = "critical_ranks", .title = "Critical path by rank", .screen_rows = 3});
}

Table path_by_time(const Outcome& outcome, std::span<const PathSegment> segments) {
    std::vector<PathSegment> rows(segments.begin(), segments.end());
    std::erase_if(rows, [&](auto& row) { return !outcome.scope.has_rank(row.rank); });
    Columns<PathSegment> columns;
    columns.duration("from_ns", "From", &PathSegment::from_ns);
    columns.duration("to_ns", "To", &PathSegment::to_ns);
    columns.plain("rank", "Rank", [](auto& row) { return rank_cell(row.rank); });
    columns.plain("mixed", "Mixed", &PathSegment::mixed);
    return columns.table(rows, {.key = "critical_segments",
                                .title = "Critical path in order of time",
                                .layout = Layout::hidden});
}

const char* all_clear(const Job& job) {
    if (job_ending(job).state != JobState::finished) {
        return "No wait that ended; 'mpitap diagnose' shows who still waits for whom.";
    }

    return records_all_ranks(job) ? "Nothing: no rank holds the others up for long."
                                  : "Nothing among the ranks that were recorded.";
}

}  // namespace

std::vector<Table> tables_of(const Outcome& outcome, std::span<const PathSegment> segments) {
    std::vector<Table> tables;
    for (const auto make : {by_rank, by_site, by_origin, path_by_code, path_by_rank}) {
        tables.push_back(make(outcome));
    }
    tables.push_back(path_by_time(outcome, segments));
    tables.push_back(
        findings_table("wait_findings", findings_of(outcome), all_clear(outcome.trace.job())));
    return tables;
}

}  // namespace mpitap::waits
