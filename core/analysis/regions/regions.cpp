#include "core/analysis/regions/regions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/analysis/regions/region_profile.hpp"
#include "core/support/units.hpp"
#include "core/tables/statistics_table.hpp"

namespace mpitap::regions {
namespace {

constexpr std::size_t most_rank_rows = 1U << 17;
constexpr std::size_t short_rank_rows = 12;
constexpr const char* no_regions =
    "No regions were recorded here. A program marks them with "
    "mpitap_region_begin() and mpitap_region_end() of mpitap.h.";

/// What text shows of a region, and the columns that it has only where they say something.
struct Look {
    bool mpi_known = true;
    bool any_paused = false;
    Work work;

    Look(const Job& job, const RegionTree& tree) : mpi_known(job.level != Level::regions) {
        for (const RegionProfile& region : tree.regions) {
            any_paused = any_paused || region.paused_ns > 0;
            work += region.work;
        }
    }

    [[nodiscard]] const char* mpi_title() const { return mpi_known ? "In MPI" : ""; }
};

std::string label_of(const RegionProfile& region) {
    constexpr std::size_t deepest_indent = 8;
    if (region.depth == 0) {
        return region.path;
    }
    return std::string(2 * std::min(region.depth, deepest_indent), ' ') + region.name;
}

Cell rate(double amount, double per) { return amount != 0 ? ratio(amount, per) : Cell(); }

template <typename Row>
void add_rates(Columns<Row>& columns, const Work& all) {
    columns.plain("gflops_per_s", all.flops != 0 ? "GFlop/s" : "",
                  [](auto& row) { return rate(row.work.flops, row.rate_ns); });
    columns.plain("gpoints_per_s", all.points != 0 ? "GPoints/s" : "",
                  [](auto& row) { return rate(row.work.points, row.rate_ns); });
    columns.plain("flops_per_byte", all.flops != 0 && all.bytes != 0 ? "Flop/B" : "",
                  [](auto& row) { return rate(row.work.flops, row.work.bytes); });
}

Table tree_table(const RegionTree& tree, const Look& look) {
    const auto time = [](auto& row) { return row.statistics.total_ns; };
    const auto exclusive = [](auto& row) { return row.statistics.exclusive_ns; };
    Columns<RegionProfile> columns;
    columns.plain("path", "", &RegionProfile::path);
    columns.plain("label", "Region", label_of);
    columns.count("calls", "Calls", [](auto& row) { return row.statistics.cycles.total(); });
    columns.count("ranks", "", [&](auto& row) { return time(row).ranks(); });
    columns.duration("total_ns", "", [&](auto& row) { return time(row).total(); });
    columns.duration("exclusive_ns", "", [&](auto& row) { return exclusive(row).total(); });
    columns.duration("mpi_ns", "", [&](auto& row) { return known_if(look.mpi_known, row.mpi_ns); });
    columns.duration("paused_ns", "", &RegionProfile::paused_ns);
    columns.duration("mean_ns", "Mean", [&](auto& row) { return time(row).mean(); });
    columns.fraction("parent_share", "Share",
                     [&](auto& row) { return ratio(time(row).total(), row.parent_ns); });
    columns.duration("mean_exclusive_ns", "Self", [&](auto& row) { return exclusive(row).mean(); });
    columns.duration("mean_mpi_ns", look.mpi_title(), [&](auto& row) {
        return known_if(look.mpi_known, row.mpi_ns / time(row).ranks());
    });
    columns.include(spread_columns(""), time);
    return columns.table(
        tree.regions,
        {.key = "regions",
         .title = "Regions: the time of a rank, and on which rank it is least and most",
         .screen_rows = 14,
         .when_empty = no_regions});
}

Table rates_table(const RegionTree& tree, const Look& look) {
    std::vector<RegionProfile> rows;
    std::copy_if(tree.regions.begin(), tree.regions.end(), std::back_inserter(rows),
                 [](auto& row) { return row.work != Work{}; });
    Columns<RegionProfile> columns;
    columns.plain("path", "Region", &RegionProfile::path);
    columns.duration("time_ns", "Time", &RegionProfile::rate_ns);
    columns.plain("flops", "", [](auto& row) { return row.work.flops; });
    columns.plain("points", "", [](auto& row) { return row.work.points; });
    columns.plain("bytes", "", [](auto& row) { return row.work.bytes; });
    add_rates(columns, look.work);
    columns.rate("bytes_per_s", look.work.bytes != 0 ? "Bytes/s" : "", [](auto& row) {
        return known_if(row.work.bytes != 0, ratio(row.work.bytes * 1e9, row.rate_ns));
    });
    return columns.table(rows,
                         {.key = "rates", .title = "Rates of the whole job", .screen_rows = 6});
}

Table counters_table(const Job& job, const RegionTree& tree) {
    struct Row : Spread {
        std::string_view path, counter;
    };
    std::vector<Row> rows;
    Layout layout = Layout::hidden;  // unless it says more than the rates
    for (const RegionProfile& region : tree.regions) {
        for (const auto& [name, amount] : region.counters) {
            layout = Work::of(job.names[name], 1) == Work{} ? Layout::rows : layout;
            rows.push_back({amount, region.path, job.names[name]});
        }
    }
    Columns<Row> columns;
    columns.plain("path", "Region", &Row::path);
    columns.plain("counter", "Counter", &Row::counter);
    columns.plain("total", "Total", &Row::total);
    columns.count("ranks", "", &Row::ranks);
    columns.plain("min", "Min", &Row::min);
    columns.plain("min_rank", "on", &Row::min_rank);
    columns.plain("max", "Max", &Row::max);
    columns.plain("max_rank", "on", &Row::max_rank);
    return columns.table(
        rows, {.key = "counters", .title = "Counters", .layout = layout, .screen_rows = 4});
}

Table per_rank_table(const RegionTree& tree, const Look& look, bool asked_for) {
    Columns<RegionOnRank> columns;
    columns.plain("rank", "Rank", &RegionOnRank::rank);
    columns.plain("path", "", [&](auto& row) { return tree.regions[row.region].path; });
    columns.plain("label", "Region", [&](auto& row) { return label_of(tree.regions[row.region]); });
    columns.count("calls", "Calls", [](auto& row) { return row.cycles.count; });
    columns.duration("total_ns", "Time", [](auto& row) { return row.cycles.total_ns; });
    columns.fraction("parent_share", "Share",
                     [](auto& row) { return ratio(row.cycles.total_ns, row.parent_ns); });
    columns.duration("exclusive_ns", "Self", [](auto& row) { return row.cycles.exclusive_ns; });
    columns.duration("mpi_ns", look.mpi_title(),
                     [&](auto& row) { return known_if(look.mpi_known, row.mpi_ns); });
    columns.duration("paused_ns", "", &RegionOnRank::paused_ns);
    columns.duration("shortest_ns", "", [](auto& row) { return row.cycles.shortest_ns; });
    columns.duration("longest_ns", "", [](auto& row) { return row.cycles.longest_ns; });
    add_rates(columns, look.work);
    const std::size_t rows = tree.on_ranks.size();
    const bool is_short = rows <= short_rank_rows && rows > tree.regions.size();
    return columns.table(std::span(tree.on_ranks).first(std::min(rows, most_rank_rows)),
                         {.key = "rank_regions",
                          .title = "Regions of each rank",
                          .layout = asked_for || is_short ? Layout::rows : Layout::hidden,
                          .screen_rows = asked_for ? 40 : short_rank_rows,
                          .when_empty = asked_for ? no_regions : ""});
}

Table region_statistics_table(const RegionTree& tree) {
    Columns<RegionProfile> naming;
    naming.plain("path", "path", &RegionProfile::path);
    return statistics_table("region_statistics", tree.regions, naming);
}

}  // namespace

Result regions_of(const index::Trace& trace, const Selection& selection, bool per_rank) {
    const RegionTree tree = region_tree(trace, selection);
    const Look look(trace.job(), tree);
    Result result{{}, tree.notices};
    result.tables.push_back(tree_table(tree, look));
    result.tables.push_back(rates_table(tree, look));
    result.tables.push_back(counters_table(trace.job(), tree));
    result.tables.push_back(per_rank_table(tree, look, per_rank));
    result.tables.push_back(region_statistics_table(tree));
    if (per_rank) {
        std::for_each_n(result.tables.begin(), 3,
                        [](Table& table) { table.layout = Layout::hidden; });
        std::rotate(result.tables.begin(), result.tables.begin() + 3, result.tables.begin() + 4);
    }
    if (look.any_paused) {
        result.notices.emplace_back(
            "Tracing was paused inside some regions; their times leave that out.");
    }
    if (tree.on_ranks.size() > most_rank_rows) {
        result.notices.push_back(fmt::format(
            "The regions of each rank stop after {} rows, at rank {}; --ranks shows the others.",
            readable_count(most_rank_rows), tree.on_ranks[most_rank_rows].rank));
    }
    return result;
}

}  // namespace mpitap::regions
