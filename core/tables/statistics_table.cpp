#include "core/tables/statistics_table.hpp"

namespace mpitap::inline tables {

Columns<Spread> spread_columns(std::string_view deviation_title) {
    Columns<Spread> columns;
    columns.duration("deviation_ns", deviation_title, &Spread::deviation);
    columns.duration("min_ns", "Min", &Spread::min);
    columns.plain("min_rank", "on",
                  [](auto& row) { return known_if(row.ranks() > 0, row.min_rank()); });
    columns.duration("max_ns", "Max", &Spread::max);
    columns.plain("max_rank", "on",
                  [](auto& row) { return known_if(row.ranks() > 0, row.max_rank()); });
    return columns;
}

std::vector<Quantity> quantities_of(const Statistics& statistics) {
    if (statistics.cycles.ranks() == 0) {
        return {};
    }
    return {{"total_ns", &statistics.total_ns},
            {"exclusive_ns", &statistics.exclusive_ns},
            {"cycles", &statistics.cycles},
            {"shortest_ns", &statistics.shortest_ns},
            {"longest_ns", &statistics.longest_ns},
            {"mean_ns", &statistics.mean_ns, false},
            {"squared_deviations", &statistics.squared_deviations, false}};
}

Columns<Quantity> quantity_columns() {
    Columns<Quantity> columns;
    const auto add = [&](const char* key, auto figure, bool may_be_whole = false) {
        columns.plain(key, key, [=](const Quantity& row) {
            return to_cell((row.spread->*figure)(),
                           may_be_whole && row.is_whole ? Unit::count : Unit::plain);
        });
    };
    columns.plain("quantity", "quantity", &Quantity::name);
    add("ranks", &Spread::ranks);
    add("total", &Spread::total, true);
    add("mean", &Spread::mean);
    add("deviation", &Spread::deviation);
    add("min", &Spread::min, true);
    add("min_rank", &Spread::min_rank);
    add("max", &Spread::max, true);
    add("max_rank", &Spread::max_rank);
    return columns;
}

}  // namespace mpitap::inline tables
