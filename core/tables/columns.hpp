// Makes a table from rows of any type. Each column is declared once, with its value:
//
//   Columns<PairVolume> columns;
//   columns.plain("from", "From", &PairVolume::from);
//   columns.bytes("bytes", "Bytes", [](auto& pair) { return pair.volume.bytes; });
//   return columns.table(pairs, {.key = "matrix", .title = "Who sends most to whom"});
//
// A value is a number, bool, text, Call, RankList or Cell, or an optional one that may be unknown.
// Counts, durations and bytes are rounded to whole numbers, unless they are already a Cell.
#pragma once

#include <functional>
#include <type_traits>

#include "core/tables/statistics.hpp"
#include "core/tables/table.hpp"

namespace mpitap::inline tables {

template <typename Value>
Cell to_cell(Value value, Unit unit) {
    if constexpr (requires { value.has_value(); }) {
        return value ? to_cell(*std::move(value), unit) : Cell();
    } else if constexpr (std::is_same_v<Value, Call>) {
        return std::string(info(value).name);
    } else if constexpr (std::is_floating_point_v<Value>) {
        const bool is_whole =
            unit == Unit::count || unit == Unit::nanoseconds || unit == Unit::bytes;
        return is_whole ? Cell(rounded(value)) : Cell(static_cast<double>(value));
    } else if constexpr (std::is_integral_v<Value> && !std::is_same_v<Value, bool>) {
        return static_cast<std::int64_t>(value);
    } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
        return std::string(std::move(value));
    } else {
        return value;
    }
}

/// The value is computed either way, so it must be safe to.
template <typename Value>
std::optional<Value> known_if(bool is_known, Value value) {
    return is_known ? std::optional(std::move(value)) : std::nullopt;
}

/// `get` is a function or a member of the row, or else the value of every row. Text leaves out a
/// column with no title.
template <typename Row>
class Columns {
public:
    using Text = std::string_view;

    void plain(Text key, Text title, auto get) { add(key, title, Unit::plain, get); }
    void count(Text key, Text title, auto get) { add(key, title, Unit::count, get); }
    void duration(Text key, Text title, auto get) { add(key, title, Unit::nanoseconds, get); }
    void bytes(Text key, Text title, auto get) { add(key, title, Unit::bytes, get); }
    void rate(Text key, Text title, auto get) { add(key, title, Unit::bytes_per_second, get); }
    void fraction(Text key, Text title, auto get) { add(key, title, Unit::fraction, get); }

    /// Adds columns that several tables share; `part` gives their row from ours.
    template <typename Part>
    void include(const Columns<Part>& shared, auto part) {
        for (const auto& [column, cell] : shared.columns_) {
            columns_.emplace_back(column, [part, cell = cell](const Row& row) {
                return cell(std::invoke(part, row));
            });
        }
    }

    /// Gives `table` these columns and those rows.
    template <typename Rows = std::initializer_list<Row>>
    [[nodiscard]] Table table(const Rows& rows, Table table) const {
        for (const auto& [column, cell] : columns_) {
            table.columns.push_back(column);
        }
        table.rows.reserve(std::size(rows));
        for (const Row& row : rows) {
            table.rows.push_back(cells(row));
        }
        return table;
    }

    /// For a table whose rows come one by one.
    [[nodiscard]] std::vector<Cell> cells(const Row& row) const {
        std::vector<Cell> all;
        all.reserve(columns_.size());
        for (const auto& [column, cell] : columns_) {
            all.push_back(cell(row));
        }
        return all;
    }

private:
    template <typename>
    friend class Columns;

    using GetCell = std::function<Cell(const Row&)>;

    template <typename Get>
    void add(Text key, Text title, Unit unit, const Get& get) {
        if constexpr (std::is_invocable_v<const Get&, const Row&>) {
            push(key, title, unit,
                 [get, unit](const Row& row) { return to_cell(std::invoke(get, row), unit); });
        } else {
            push(key, title, unit, [cell = to_cell(get, unit)](const Row&) { return cell; });
        }
    }

    [[gnu::noinline]] void push(Text key, Text title, Unit unit, GetCell cell) {
        columns_.emplace_back(Column{std::string(key), std::string(title), unit}, std::move(cell));
    }

    std::vector<std::pair<Column, GetCell>> columns_;
};

/// The columns of a table with one row, which are given their values directly.
class Fields : public Columns<std::monostate> {
public:
    [[nodiscard]] Table table(std::string key) const {
        return Columns::table({{}}, {.key = std::move(key), .layout = Layout::fields});
    }
};

}  // namespace mpitap::inline tables
