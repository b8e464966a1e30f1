// The columns that show statistics.
#pragma once

#include "core/tables/columns.hpp"
#include "core/tables/statistics.hpp"

namespace mpitap::inline tables {

/// How a time varies among ranks: its deviation, and its extremes with their ranks.
Columns<Spread> spread_columns(std::string_view deviation_title);

/// One of the spreads in a Statistics.
struct Quantity {
    const char* name = nullptr;
    const Spread* spread = nullptr;
    bool is_whole = true;
};

/// None if no rank had a cycle.
std::vector<Quantity> quantities_of(const Statistics& statistics);
Columns<Quantity> quantity_columns();

/// A table for machine formats, with a row for each quantity of each thing's `statistics`.
template <typename Thing>
Table statistics_table(const std::string& key, const std::vector<Thing>& things,
                       const Columns<Thing>& naming) {
    using Row = std::pair<const Thing&, Quantity>;
    std::vector<Row> rows;
    for (const Thing& thing : things) {
        for (const Quantity& quantity : quantities_of(thing.statistics)) {
            rows.emplace_back(thing, quantity);
        }
    }
    Columns<Row> columns;
    columns.include(naming, [](const Row& row) -> const Thing& { return row.first; });
    columns.include(quantity_columns(), &Row::second);
    return columns.table(
        rows, {.key = key, .title = "Statistics across ranks", .layout = Layout::hidden});
}

}  // namespace mpitap::inline tables
