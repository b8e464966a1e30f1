#include "core/analysis/regions/regions.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/analysis/regions/region_profile.hpp"
#include "core/support/units.hpp"

namespace mpitap::regions {
namespace {

constexpr std::size_t most_rank_rows = 1U << 17;
constexpr std::size_t short_rank_rows = 12;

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

    [[nodiscard]] Cell mpi(Cell cell) const { return mpi_known ? std::move(cell) : Cell(); }

    [[nodiscard]] std::vector<Column> rate_columns() const {
        return {{"gflops_per_s", work.flops != 0 ? "GFlop/s" : ""},
                {"gpoints_per_s", work.points != 0 ? "GPoints/s" : ""},
                {"flops_per_byte", work.flops != 0 && work.bytes != 0 ? "Flop/B" : ""}};
    }
};

std::string label_of(const RegionProfile& region) {
    constexpr std::size_t deepest_indent = 8;
    if (region.depth == 0) {
        return region.path;
    }
    return std::string(2 * std::min(region.depth, deepest_indent), ' ') + region.name;
}

void append_rates(std::vector<Cell>& row, const Work& work, std::int64_t time_ns) {
    const auto rate = [](double amount, double per) {
        return amount != 0 ? ratio(amount, per) : Cell();
    };
    const auto time = static_cast<double>(time_ns);
    row.insert(row.end(),
               {rate(work.flops, time), rate(work.points, time), rate(work.flops, work.bytes)});
}

Table tree_table(const RegionTree& tree, const Look& look) {
    Table table{.key = "regions",
                .title = "Regions: the time of a rank, and on which rank it is least and most",
                .columns = {{"path", ""},
                            {"label", "Region"},
                            {"calls", "Calls", Unit::count},
                            {"ranks", "", Unit::count},
                            {"total_ns", "", Unit::nanoseconds},
                            {"exclusive_ns", "", Unit::nanoseconds},
                            {"mpi_ns", "", Unit::nanoseconds},
                            {"paused_ns", "", Unit::nanoseconds},
                            {"mean_ns", "Mean", Unit::nanoseconds},
                            {"parent_share", "Share", Unit::fraction},
                            {"mean_exclusive_ns", "Self", Unit::nanoseconds},
                            {"mean_mpi_ns", look.mpi_known ? "In MPI" : "", Unit::nanoseconds},
                            {"deviation_ns", "", Unit::nanoseconds},
                            {"min_ns", "Min", Unit::nanoseconds},
                            {"min_rank", "on"},
                            {"max_ns", "Max", Unit::nanoseconds},
                            {"max_rank", "on"}},
                .screen_rows = 14,
                .when_empty =
                    "No regions were recorded here. A program marks them with "
                    "mpitap_region_begin() and mpitap_region_end() of mpitap.h."};
    for (const RegionProfile& region : tree.regions) {
        const Spread& time = region.statistics.total_ns;
        const Spread& exclusive = region.statistics.exclusive_ns;
        table.rows.push_back(
            {region.path, label_of(region), rounded(region.statistics.cycles.total()), time.ranks(),
             rounded(time.total()), rounded(exclusive.total()), look.mpi(region.mpi_ns),
             region.paused_ns, rounded(time.mean()), ratio(time.total(), region.parent_ns),
             rounded(exclusive.mean()), look.mpi(region.mpi_ns / time.ranks()),
             rounded(time.deviation()), rounded(time.min()), time.min_rank(), rounded(time.max()),
             time.max_rank()});
    }
    return table;
}

Table rates_table(const RegionTree& tree, const Look& look) {
    Table table{.key = "rates",
                .title = "Rates of the whole job",
                .columns = look.rate_columns(),
                .screen_rows = 6};
    table.columns.insert(table.columns.begin(), {{"path", "Region"},
                                                 {"time_ns", "Time", Unit::nanoseconds},
                                                 {"flops", ""},
                                                 {"points", ""},
                                                 {"bytes", ""}});
    table.columns.push_back(
        {"bytes_per_s", look.work.bytes != 0 ? "Bytes/s" : "", Unit::bytes_per_second});
    for (const RegionProfile& region : tree.regions) {
        const Work& work = region.work;
        if (work != Work{}) {
            table.rows.push_back(
                {region.path, region.rate_ns, work.flops, work.points, work.bytes});
            append_rates(table.rows.back(), work, region.rate_ns);
            table.rows.back().push_back(work.bytes != 0 ? ratio(work.bytes * 1e9, region.rate_ns)
                                                        : Cell());
        }
    }
    return table;
}

Table counters_table(const Job& job, const RegionTree& tree) {
    Table table{.key = "counters",
                .title = "Counters",
                .columns = {{"path", "Region"},
                            {"counter", "Counter"},
                            {"total", "Total"},
                            {"ranks", "", Unit::count},
                            {"min", "Min"},
                            {"min_rank", "on"},
                            {"max", "Max"},
                            {"max_rank", "on"}},
                .screen_rows = 4};
    table.layout = Layout::hidden;  // unless it says more than the rates
    for (const RegionProfile& region : tree.regions) {
        for (const auto& [name, amount] : region.counters) {
            table.layout = Work::of(job.names[name], 1) == Work{} ? Layout::rows : table.layout;
            table.rows.push_back({region.path, job.names[name], static_cast<double>(amount.total()),
                                  amount.ranks(), static_cast<double>(amount.min()),
                                  amount.min_rank(), static_cast<double>(amount.max()),
                                  amount.max_rank()});
        }
    }
    return table;
}

Table per_rank_table(const RegionTree& tree, const Look& look, bool asked_for) {
    Table table{.key = "rank_regions",
                .title = "Regions of each rank",
                .columns = {{"rank", "Rank"},
                            {"path", ""},
                            {"label", "Region"},
                            {"calls", "Calls", Unit::count},
                            {"total_ns", "Time", Unit::nanoseconds},
                            {"parent_share", "Share", Unit::fraction},
                            {"exclusive_ns", "Self", Unit::nanoseconds},
                            {"mpi_ns", look.mpi_known ? "In MPI" : "", Unit::nanoseconds},
                            {"paused_ns", "", Unit::nanoseconds},
                            {"shortest_ns", "", Unit::nanoseconds},
                            {"longest_ns", "", Unit::nanoseconds}},
                .screen_rows = asked_for ? 40 : short_rank_rows};
    const std::vector<Column> rates = look.rate_columns();
    table.columns.insert(table.columns.end(), rates.begin(), rates.end());
    const bool is_short =
        tree.on_ranks.size() <= short_rank_rows && tree.on_ranks.size() > tree.regions.size();
    table.layout = asked_for || is_short ? Layout::rows : Layout::hidden;
    for (const RegionOnRank& own :
         std::span(tree.on_ranks).first(std::min(tree.on_ranks.size(), most_rank_rows))) {
        const RegionProfile& region = tree.regions[own.region];
        const Cycles& cycles = own.cycles;
        table.rows.emplace_back().reserve(table.columns.size());
        table.rows.back() = {
            std::int64_t{own.rank}, region.path,          label_of(region),
            cycles.count,           cycles.total_ns,      ratio(cycles.total_ns, own.parent_ns),
            cycles.exclusive_ns,    look.mpi(own.mpi_ns), own.paused_ns,
            cycles.shortest_ns,     cycles.longest_ns};
        append_rates(table.rows.back(), own.work, own.rate_ns);
    }
    return table;
}

Table region_statistics_table(const RegionTree& tree) {
    Table table = statistics_table("region_statistics", {{"path", "path"}});
    for (const RegionProfile& region : tree.regions) {
        add_statistics(table, {region.path}, region.statistics);
    }
    return table;
}

}  // namespace

Result regions_of(const Trace& trace, const Selection& selection, bool per_rank) {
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
        result.tables[3].when_empty = result.tables[0].when_empty;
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
