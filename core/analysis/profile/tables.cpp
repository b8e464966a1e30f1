#include "core/analysis/profile/tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/support/sorting.hpp"
#include "core/support/units.hpp"
#include "core/tables/findings.hpp"
#include "core/tables/statistics_table.hpp"

namespace mpitap::profile {
namespace {

/// The columns that the tables of calls and of sites share. Sites need the width for their names.
void add_costs(Columns<CallProfile>& columns, const Efficiency& efficiency, bool is_narrow) {
    const Spread::Number all_ns = efficiency.outside_ns.total() + efficiency.mpi_ns.total();
    const auto time = [](auto& row) { return row.statistics.exclusive_ns; };
    columns.plain("call", "Call", &CallProfile::call);
    columns.count("calls", "Calls", [](auto& row) { return row.statistics.cycles.total(); });
    columns.count("ranks", "", [=](auto& row) { return time(row).ranks(); });
    columns.duration("total_ns", "", [](auto& row) { return row.statistics.total_ns.total(); });
    columns.duration("exclusive_ns", "", [=](auto& row) { return time(row).total(); });
    columns.fraction("share", is_narrow ? "" : "Share", [=](auto& row) {
        return known_if(!row.is_start_or_end(), ratio(time(row).total(), all_ns));
    });
    columns.duration("mean_ns", "Mean", [=](auto& row) { return time(row).mean(); });
    columns.include(spread_columns(is_narrow ? "" : "Deviation"), time);
    columns.bytes("bytes", "Bytes", [](auto& row) { return row.sent_bytes + row.received_bytes; });
    columns.bytes("sent_bytes", "", &CallProfile::sent_bytes);
    columns.bytes("received_bytes", "", &CallProfile::received_bytes);
}

Table calls_table(const Profile& profile) {
    Columns<CallProfile> columns;
    add_costs(columns, profile.efficiency, false);
    return columns.table(
        profile.calls,
        {.key = "calls",
         .title = "Costliest calls: the time of a rank, and on which rank it is least and most",
         .screen_rows = 4});
}

Table sites_table(const Job& job, const Profile& profile) {
    Columns<CallProfile> columns;
    columns.plain("site", "Site", [&](auto& row) { return site_cell(job, row.site); });
    columns.plain("function", "",
                  [&](auto& row) { return text_cell(job.sites[row.site].function); });
    add_costs(columns, profile.efficiency, true);
    return columns.table(profile.sites,
                         {.key = "sites", .title = "Costliest sites", .screen_rows = 5});
}

Table ranks_table(const Job& job, const Profile& profile) {
    constexpr std::size_t screen_rows = 3;
    std::vector<RankProfile> ranks = profile.ranks;
    const bool all_fit = ranks.size() <= screen_rows + 1;
    if (!all_fit) {
        sort_largest_first(
            ranks, [](auto& row) { return std::pair(row.calls_recorded, row.time.outside_ns); });
    }
    const auto title_if_any = [&](const char* title, std::int64_t RankTime::*part) {
        const auto has_any = [&](const RankProfile& rank) { return rank.time.*part > 0; };
        return std::any_of(ranks.begin(), ranks.end(), has_any) ? title : "";
    };
    Columns<RankProfile> columns;
    columns.plain("rank", "Rank", &RankProfile::rank);
    columns.plain("host", job.hosts.size() > 1 ? "Host" : "",
                  [&](auto& row) { return job.hosts[job.ranks[row.rank].host].name; });
    columns.count("calls", "Calls",
                  [](auto& row) { return known_if(row.calls_recorded, row.calls); });
    columns.duration("elapsed_ns", "Elapsed", [](auto& row) { return row.time.elapsed_ns; });
    columns.duration("outside_ns", "Outside MPI",
                     [](auto& row) { return known_if(row.calls_recorded, row.time.outside_ns); });
    columns.duration("mpi_ns", "In MPI",
                     [](auto& row) { return known_if(row.calls_recorded, row.time.mpi_ns); });
    columns.fraction("mpi_share", "Share", [](auto& row) {
        return known_if(row.calls_recorded,
                        ratio(row.time.mpi_ns, row.time.outside_ns + row.time.mpi_ns));
    });
    columns.duration("flush_ns", title_if_any("Tracer", &RankTime::flush_ns),
                     [](auto& row) { return row.time.flush_ns; });
    columns.duration("paused_ns", title_if_any("Paused", &RankTime::paused_ns), [&](auto& row) {
        return known_if(job.ranks[row.rank].selected, row.time.paused_ns);
    });
    columns.duration("lost_ns", title_if_any("Lost", &RankTime::lost_ns),
                     [](auto& row) { return row.time.lost_ns; });
    return columns.table(ranks, {.key = "ranks",
                                 .title = all_fit ? "Ranks" : "Ranks, the busiest first",
                                 .screen_rows = screen_rows});
}

}  // namespace

Table efficiency_table(const Efficiency& efficiency) {
    const Spread& outside = efficiency.outside_ns;
    const std::array meanings{
        fmt::format("the mean rank spends {} of {} outside MPI", readable_duration(outside.mean()),
                    readable_duration(efficiency.elapsed_ns)),
        fmt::format("from {} outside MPI on rank {} to {} on rank {}",
                    readable_duration(outside.min()), outside.min_rank(),
                    readable_duration(outside.max()), outside.max_rank()),
        fmt::format("even the busiest rank loses {}",
                    readable_duration(efficiency.elapsed_ns - outside.max()))};
    Columns<EfficiencyFigure> columns;
    columns.plain("figure", "", &EfficiencyFigure::key);
    columns.plain("name", "Efficiency", &EfficiencyFigure::name);
    columns.fraction("value", "Value", [&](auto& row) { return (efficiency.*row.value)(); });
    columns.plain("meaning", "Meaning", [&](auto& row) {
        return efficiency.ranks_compare()
                   ? known_if(outside.ranks() > 0, meanings[&row - efficiency_figures.data()])
                   : "unknown: the ranks were seen for different times";
    });
    return columns.table(efficiency_figures, {.key = "efficiency"});
}

std::vector<Table> profile_tables(const Job& job, const Profile& profile) {
    Columns<CallProfile> by_call;
    by_call.plain("call", "call", &CallProfile::call);
    Columns<CallProfile> by_site;
    by_site.plain("site", "site", [&](auto& row) { return site_cell(job, row.site); });
    by_site.include(by_call, std::identity());
    std::vector<Table> tables;
    tables.push_back(calls_table(profile));
    tables.push_back(sites_table(job, profile));
    tables.push_back(ranks_table(job, profile));
    tables.push_back(statistics_table("call_statistics", profile.calls, by_call));
    tables.push_back(statistics_table("site_statistics", profile.sites, by_site));
    return tables;
}

}  // namespace mpitap::profile
