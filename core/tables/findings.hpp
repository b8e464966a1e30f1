// What the analyses that give findings, and list totals, have in common.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/model/job.hpp"
#include "core/tables/table.hpp"

namespace mpitap::inline tables {

/// Whether a saving stands out from the noise of an ordinary run.
bool is_worth_fixing(std::int64_t saving_ns, std::int64_t elapsed_ns);

/// The largest saving first.
void sort_findings(std::vector<Finding>& findings);

Table findings_table(std::string key, const std::vector<Finding>& findings, std::string when_empty);

/// The first entry with the largest value in a map that is not empty.
template <typename Map>
auto largest_of(const Map& map) {
    return *std::max_element(map.begin(), map.end(), [](const auto& one, const auto& other) {
        return one.second < other.second;
    });
}

/// "MPI_Recv at a.c:10"
std::string call_at(const Job& job, Call call, std::uint32_t site);

/// Unknown for `absent`.
Cell rank_cell(std::int32_t rank);
/// Unknown for no text.
Cell text_cell(std::string_view text);
/// The site's location, if it is known.
Cell site_cell(const Job& job, std::uint32_t site);

/// Leaves out of the text each column in which nothing is known.
Table without_unknown_columns(Table table);

}  // namespace mpitap::inline tables
