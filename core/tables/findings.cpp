#include "core/tables/findings.hpp"

#include <fmt/core.h>

#include "core/support/sorting.hpp"
#include "core/support/units.hpp"
#include "core/tables/columns.hpp"

namespace mpitap::inline tables {

bool is_worth_fixing(std::int64_t saving_ns, std::int64_t elapsed_ns) {
    // The scheduler alone takes a few milliseconds from a rank now and then.
    constexpr std::int64_t least_ns = 5'000'000;
    return saving_ns >= least_ns && saving_ns >= elapsed_ns / 20;
}

void sort_findings(std::vector<Finding>& findings) {
    sort_largest_first(findings, &Finding::saving_ns);
}

Table findings_table(std::string key, const std::vector<Finding>& findings,
                     std::string when_empty) {
    Columns<Finding> columns;
    columns.plain("kind", "", &Finding::kind);
    columns.plain("site", "", &Finding::site);
    columns.plain("rank", "", [](auto& row) { return rank_cell(row.rank.value_or(absent)); });
    columns.duration("saving_ns", "", &Finding::saving_ns);
    columns.plain("sentence", "finding", [](auto& row) {
        return fmt::format("{} That could save up to {}.", row.sentence,
                           readable_duration(static_cast<double>(row.saving_ns)));
    });
    return columns.table(findings, {.key = std::move(key),
                                    .title = "Worth fixing",
                                    .layout = Layout::sentences,
                                    .screen_rows = 2,
                                    .when_empty = std::move(when_empty)});
}

Cell rank_cell(std::int32_t rank) { return rank == absent ? Cell() : Cell(std::int64_t{rank}); }

Cell text_cell(std::string_view text) { return text.empty() ? Cell() : Cell(std::string(text)); }

std::string call_at(const Job& job, Call call, std::uint32_t site) {
    const std::string& location = job.sites[site].location;
    return fmt::format("{}{}{}", info(call).name, location.empty() ? "" : " at ", location);
}

Cell site_cell(const Job& job, std::uint32_t site) { return text_cell(job.sites[site].location); }

Table without_unknown_columns(Table table) {
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
        if (std::all_of(table.rows.begin(), table.rows.end(),
                        [&](const std::vector<Cell>& row) { return row[column] == Cell(); })) {
            table.columns[column].title.clear();
        }
    }
    return table;
}

}  // namespace mpitap::inline tables
