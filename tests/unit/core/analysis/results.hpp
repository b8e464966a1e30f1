// Looks into the tables that an analysis returns.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <string>

#include "core/tables/table.hpp"

namespace mpitap::test {

struct RowOf {
    const Table& table;
    const std::vector<Cell>& cells;

    const Cell& operator[](const std::string& key) const {
        const auto place = std::find_if(table.columns.begin(), table.columns.end(),
                                        [&](const Column& column) { return column.key == key; });
        return cells.at(place - table.columns.begin());
    }
    [[nodiscard]] std::int64_t whole(const std::string& key) const {
        return std::get<std::int64_t>((*this)[key]);
    }
    [[nodiscard]] double real(const std::string& key) const {
        return std::get<double>((*this)[key]);
    }
    [[nodiscard]] std::string text(const std::string& key) const {
        return std::get<std::string>((*this)[key]);
    }
    [[nodiscard]] bool unknown(const std::string& key) const { return (*this)[key] == Cell(); }
};

inline const Table& table_in(const Result& result, const std::string& key) {
    for (const Table& table : result.tables) {
        if (table.key == key) {
            return table;
        }
    }
    throw std::out_of_range("no table " + key);
}

inline RowOf row_in(const Result& result, const std::string& key, std::size_t index = 0) {
    const Table& table = table_in(result, key);
    return {table, table.rows.at(index)};
}

/// The first row whose `column` is `text`.
inline RowOf row_in(const Result& result, const std::string& key, const std::string& column,
                    const std::string& text) {
    std::size_t index = 0;
    while (row_in(result, key, index)[column] != Cell(text)) {
        ++index;
    }
    return row_in(result, key, index);
}

inline bool mentions(const std::vector<std::string>& sentences, const std::string& part) {
    return std::any_of(sentences.begin(), sentences.end(), [&](const std::string& sentence) {
        return sentence.find(part) != std::string::npos;
    });
}

}  // namespace mpitap::test
