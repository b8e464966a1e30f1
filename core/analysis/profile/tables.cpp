#include "core/analysis/profile/tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/support/units.hpp"
#include "core/tables/findings.hpp"

namespace mpitap::profile {
namespace {

/// The columns that the tables of calls and of sites share. Sites need the width for their names.
std::vector<Column> cost_columns(bool is_narrow) {
    return {{"call", "Call"},
            {"calls", "Calls", Unit::count},
            {"ranks", "", Unit::count},
            {"total_ns", "", Unit::nanoseconds},
            {"exclusive_ns", "", Unit::nanoseconds},
            {"share", is_narrow ? "" : "Share", Unit::fraction},
            {"mean_ns", "Mean", Unit::nanoseconds},
            {"deviation_ns", is_narrow ? "" : "Deviation", Unit::nanoseconds},
            {"min_ns", "Min", Unit::nanoseconds},
            {"min_rank", "on"},
            {"max_ns", "Max", Unit::nanoseconds},
            {"max_rank", "on"},
            {"bytes", "Bytes", Unit::bytes},
            {"sent_bytes", "", Unit::bytes},
            {"received_bytes", "", Unit::bytes}};
}

void append_costs(std::vector<Cell>& row, const CallProfile& call, const Efficiency& efficiency) {
    const Statistics& statistics = call.statistics;
    const Spread& time = statistics.exclusive_ns;
    const auto rank = [&](std::int64_t number) { return time.ranks() > 0 ? Cell(number) : Cell(); };
    const Cell share =
        call.is_start_or_end()
            ? Cell()
            : ratio(time.total(), efficiency.outside_ns.total() + efficiency.mpi_ns.total());
    row.insert(row.end(),
               {std::string(info(call.call).name), rounded(statistics.cycles.total()), time.ranks(),
                rounded(statistics.total_ns.total()), rounded(time.total()), share,
                rounded(time.mean()), rounded(time.deviation()), rounded(time.min()),
                rank(time.min_rank()), rounded(time.max()), rank(time.max_rank()),
                call.sent_bytes + call.received_bytes, call.sent_bytes, call.received_bytes});
}

Table calls_table(const Profile& profile) {
    Table table{
        .key = "calls",
        .title = "Costliest calls: the time of a rank, and on which rank it is least and most",
        .columns = cost_columns(false),
        .screen_rows = 4};
    for (const CallProfile& call : profile.calls) {
        append_costs(table.rows.emplace_back(), call, profile.efficiency);
    }
    return table;
}

Table sites_table(const Job& job, const Profile& profile) {
    Table table{.key = "sites",
                .title = "Costliest sites",
                .columns = cost_columns(true),
                .screen_rows = 5};
    table.columns.insert(table.columns.begin(), {{"site", "Site"}, {"function", ""}});
    for (const CallProfile& call : profile.sites) {
        const Site& site = job.sites[call.site];
        table.rows.push_back({text_cell(site.location), text_cell(site.function)});
        append_costs(table.rows.back(), call, profile.efficiency);
    }
    return table;
}

Table ranks_table(const Job& job, const Profile& profile) {
    constexpr std::size_t screen_rows = 3;
    std::vector<RankProfile> ranks = profile.ranks;
    const bool all_fit = ranks.size() <= screen_rows + 1;
    if (!all_fit) {
        std::stable_sort(ranks.begin(), ranks.end(),
                         [](const RankProfile& a, const RankProfile& b) {
                             return std::pair(a.calls_recorded, a.time.outside_ns) >
                                    std::pair(b.calls_recorded, b.time.outside_ns);
                         });
    }
    const auto title_if_any = [&](const char* title, std::int64_t RankTime::*part) {
        const auto has_any = [&](const RankProfile& rank) { return rank.time.*part > 0; };
        return std::any_of(ranks.begin(), ranks.end(), has_any) ? title : "";
    };
    Table table{
        .key = "ranks",
        .title = all_fit ? "Ranks" : "Ranks, the busiest first",
        .columns = {{"rank", "Rank"},
                    {"host", job.hosts.size() > 1 ? "Host" : ""},
                    {"calls", "Calls", Unit::count},
                    {"elapsed_ns", "Elapsed", Unit::nanoseconds},
                    {"outside_ns", "Outside MPI", Unit::nanoseconds},
                    {"mpi_ns", "In MPI", Unit::nanoseconds},
                    {"mpi_share", "Share", Unit::fraction},
                    {"flush_ns", title_if_any("Tracer", &RankTime::flush_ns), Unit::nanoseconds},
                    {"paused_ns", title_if_any("Paused", &RankTime::paused_ns), Unit::nanoseconds},
                    {"lost_ns", title_if_any("Lost", &RankTime::lost_ns), Unit::nanoseconds}},
        .screen_rows = screen_rows};
    for (const RankProfile& rank : ranks) {
        const RankTime& time = rank.time;
        const auto if_recorded = [&](const Cell& cell) {
            return rank.calls_recorded ? cell : Cell();
        };
        table.rows.push_back(
            {std::int64_t{rank.rank}, job.hosts[job.ranks[rank.rank].host].name,
             if_recorded(rank.calls), time.elapsed_ns, if_recorded(time.outside_ns),
             if_recorded(time.mpi_ns),
             if_recorded(ratio(time.mpi_ns, time.outside_ns + time.mpi_ns)), time.flush_ns,
             job.ranks[rank.rank].selected ? Cell(time.paused_ns) : Cell(), time.lost_ns});
    }
    return table;
}

}  // namespace

Table efficiency_table(const Efficiency& efficiency) {
    const Spread& outside = efficiency.outside_ns;
    Table table{.key = "efficiency",
                .title = "",
                .columns = {{"figure", ""},
                            {"name", "Efficiency"},
                            {"value", "Value", Unit::fraction},
                            {"meaning", "Meaning"}}};
    const std::array meanings{
        fmt::format("the mean rank spends {} of {} outside MPI", readable_duration(outside.mean()),
                    readable_duration(efficiency.elapsed_ns)),
        fmt::format("from {} outside MPI on rank {} to {} on rank {}",
                    readable_duration(outside.min()), outside.min_rank(),
                    readable_duration(outside.max()), outside.max_rank()),
        fmt::format("even the busiest rank loses {}",
                    readable_duration(efficiency.elapsed_ns - outside.max()))};
    for (const EfficiencyFigure& figure : efficiency_figures) {
        table.rows.push_back(
            {std::string(figure.key), std::string(figure.name), (efficiency.*figure.value)(),
             !efficiency.ranks_compare()
                 ? Cell(std::string("unknown: the ranks were seen for different times"))
             : outside.ranks() > 0 ? Cell(meanings[table.rows.size()])
                                   : Cell()});
    }
    return table;
}

std::vector<Table> profile_tables(const Job& job, const Profile& profile) {
    Table by_call = statistics_table("call_statistics", {{"call", "call"}});
    for (const CallProfile& call : profile.calls) {
        add_statistics(by_call, {std::string(info(call.call).name)}, call.statistics);
    }
    Table by_site = statistics_table("site_statistics", {{"site", "site"}, {"call", "call"}});
    for (const CallProfile& call : profile.sites) {
        add_statistics(
            by_site, {text_cell(job.sites[call.site].location), std::string(info(call.call).name)},
            call.statistics);
    }
    std::vector<Table> tables;
    tables.push_back(calls_table(profile));
    tables.push_back(sites_table(job, profile));
    tables.push_back(ranks_table(job, profile));
    tables.push_back(std::move(by_call));
    tables.push_back(std::move(by_site));
    return tables;
}

}  // namespace mpitap::profile
