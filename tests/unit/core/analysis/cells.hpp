#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "core/analysis/analysis.hpp"
#include "tests/support/trace_builder.hpp"

namespace mpitap::test {

using Lines = std::vector<std::string>;

inline constexpr std::int64_t ms = 1'000'000;

/// Each row of a table as the given cells, joined by spaces; "-" is unknown.
inline Lines lines_of(const Result& result, const std::string& key, const Lines& columns) {
    const Table& table = *std::find_if(result.tables.begin(), result.tables.end(),
                                       [&](const Table& each) { return each.key == key; });
    Lines lines;
    for (const std::vector<Cell>& row : table.rows) {
        std::string& line = lines.emplace_back();
        for (const std::string& column : columns) {
            const Cell& cell =
                row.at(std::find_if(table.columns.begin(), table.columns.end(),
                                    [&](const Column& each) { return each.key == column; }) -
                       table.columns.begin());
            line += line.empty() ? "" : " ";
            if (const auto* number = std::get_if<std::int64_t>(&cell)) {
                line += std::to_string(*number);
            } else if (const auto* fraction = std::get_if<double>(&cell)) {
                line += std::to_string(*fraction).substr(0, 4);
            } else {
                line +=
                    std::holds_alternative<std::string>(cell) ? std::get<std::string>(cell) : "-";
            }
        }
    }
    return lines;
}

template <typename Wanted>
Lines table_of(const TraceBuilder& job, const std::string& key, const Lines& columns,
               const Selection& selection = {}) {
    return lines_of(analysis::result_of<Wanted>(*job.build(), selection), key, columns);
}

}  // namespace mpitap::test
