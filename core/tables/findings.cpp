#include "core/tables/findings.hpp"

#include <fmt/core.h>

#include "core/support/units.hpp"

namespace mpitap::inline tables {

bool is_worth_fixing(std::int64_t saving_ns, std::int64_t elapsed_ns) {
    // The scheduler alone takes a few milliseconds from a rank now and then.
    constexpr std::int64_t least_ns = 5'000'000;
    return saving_ns >= least_ns && saving_ns >= elapsed_ns / 20;
}

void sort_findings(std::vector<Finding>& findings) {
    std::stable_sort(
        findings.begin(), findings.end(),
        [](const Finding& one, const Finding& other) { return one.saving_ns > other.saving_ns; });
}

Table findings_table(std::string key, const std::vector<Finding>& findings,
                     std::string when_empty) {
    Table table{.key = std::move(key),
                .title = "Worth fixing",
                .columns = {{"kind", ""},
                            {"site", ""},
                            {"rank", ""},
                            {"saving_ns", "", Unit::nanoseconds},
                            {"sentence", "finding"}},
                .layout = Layout::sentences,
                .screen_rows = 2,
                .when_empty = std::move(when_empty)};
    for (const Finding& finding : findings) {
        table.rows.push_back(
            {finding.kind, finding.site, rank_cell(finding.rank.value_or(absent)),
             finding.saving_ns,
             fmt::format("{} That could save up to {}.", finding.sentence,
                         readable_duration(static_cast<double>(finding.saving_ns)))});
    }
    return table;
}

Cell rank_cell(std::int32_t rank) { return rank == absent ? Cell() : Cell(std::int64_t{rank}); }

Cell text_cell(std::string_view text) { return text.empty() ? Cell() : Cell(std::string(text)); }

std::string call_at(const Job& job, Call call, std::uint32_t site) {
    const std::string& location = job.sites[site].location;
    return fmt::format("{}{}{}", info(call).name, location.empty() ? "" : " at ", location);
}

void sort_rows(Table& table, std::string_view column) {
    const auto index = std::find_if(table.columns.begin(), table.columns.end(),
                                    [&](const Column& each) { return each.key == column; }) -
                       table.columns.begin();
    std::stable_sort(table.rows.begin(), table.rows.end(), [&](const auto& one, const auto& other) {
        return std::get<std::int64_t>(one[index]) > std::get<std::int64_t>(other[index]);
    });
}

}  // namespace mpitap::inline tables
