#include "core/support/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/support/units.hpp"
#include "merge/render/render.hpp"
#include "merge/render/text_layout.hpp"

namespace mpitap::render {
namespace {

constexpr std::string_view gap = "  ";
constexpr std::size_t narrowest_name = 14;
constexpr std::string_view unknown = "-";

using Rows = std::span<const std::vector<Cell>>;

std::string in_unit(double number, Unit unit) {
    switch (unit) {
        case Unit::nanoseconds:
            return readable_duration(number);
        case Unit::bytes:
            return readable_bytes(number);
        case Unit::bytes_per_second:
            return readable_rate(number);
        case Unit::fraction:
            return readable_percent(number);
        default:
            return readable_number(number);
    }
}

bool is_unknown(const Cell& cell) { return std::holds_alternative<std::monostate>(cell); }

struct TextColumn {
    std::vector<std::string> lines;  // the title first
    std::size_t width = 0;
    bool numeric = false;
};

std::vector<TextColumn> text_columns(const Table& table, Rows rows) {
    std::vector<TextColumn> columns;
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
        const Column& source = table.columns[index];
        if (source.title.empty()) {
            continue;
        }
        TextColumn column{{source.title}, width_of(source.title), source.unit != Unit::plain};
        for (const std::vector<Cell>& row : rows) {
            const Cell& cell = row.at(index);
            column.lines.push_back(printable(readable(cell, source.unit)));
            column.width = std::max(column.width, width_of(column.lines.back()));
            column.numeric = column.numeric || std::holds_alternative<std::int64_t>(cell) ||
                             std::holds_alternative<double>(cell);
        }
        columns.push_back(std::move(column));
    }
    return columns;
}

/// Narrows the widest names until the table fits. Numbers are never cut.
void fit(std::vector<TextColumn>& columns) {
    const auto spare = [](const TextColumn& column) {
        return column.numeric ? 0 : column.width - std::min(column.width, narrowest_name);
    };
    std::size_t total = 0;
    for (TextColumn& column : columns) {
        column.width = std::min(column.width, screen_width);
        total += gap.size() + column.width;
    }
    for (; total > screen_width; --total) {
        TextColumn& widest = *std::max_element(columns.begin(), columns.end(),
                                               [&](const TextColumn& one, const TextColumn& other) {
                                                   return spare(one) < spare(other);
                                               });
        if (spare(widest) == 0) {
            break;
        }
        --widest.width;
    }
}

std::string as_rows(const Table& table, Rows rows, TextSize size) {
    std::vector<TextColumn> columns = text_columns(table, rows);
    if (size == TextSize::screen) {
        fit(columns);
    }
    std::string text;
    for (std::size_t line = 0; line <= rows.size(); ++line) {
        for (const TextColumn& column : columns) {
            const std::string cell = shortened(column.lines[line], column.width);
            const std::string spaces = padding(cell, column.width);
            text.append(gap).append(column.numeric ? spaces + cell : cell + spaces);
        }
        text.erase(text.find_last_not_of(' ') + 1).push_back('\n');
    }
    return text;
}

/// The row's titled cells that say something.
std::vector<Definition> known_cells(const Table& table, const std::vector<Cell>& row) {
    std::vector<Definition> cells;
    for (std::size_t index = 0; index < table.columns.size(); ++index) {
        const Column& column = table.columns[index];
        const std::string text = printable(readable(row.at(index), column.unit));
        if (!column.title.empty() && !is_unknown(row[index]) && !text.empty()) {
            cells.push_back({column.title + ":", text});
        }
    }
    return cells;
}

std::string as_sentences(const Table& table, Rows rows) {
    std::string text;
    for (const std::vector<Cell>& row : rows) {
        std::string_view lead = "  * ";
        for (const Definition& cell : known_cells(table, row)) {
            text += wrapped(lead, cell.meaning);
            lead = "    ";
        }
    }
    return text;
}

std::string body_of(const Table& table, TextSize size) {
    if (table.rows.empty()) {
        return table.when_empty.empty() ? "" : wrapped(gap, printable(table.when_empty));
    }
    if (table.layout == Layout::fields) {
        return definition_list(known_cells(table, table.rows.front()));
    }
    // A last row takes no more room than the line that says it was left out.
    const bool whole = size == TextSize::all || table.rows.size() - 1 <= table.screen_rows;
    const Rows rows = Rows(table.rows).first(whole ? table.rows.size() : table.screen_rows);
    std::string text =
        table.layout == Layout::sentences ? as_sentences(table, rows) : as_rows(table, rows, size);
    if (!whole) {
        text += fmt::format("  ... and {} more (--all shows them)\n",
                            readable_count(std::ssize(table.rows) - std::ssize(rows)));
    }
    return text;
}

}  // namespace

std::string readable(const Cell& cell, Unit unit) {
    struct Writer {
        Unit unit;

        std::string operator()(std::monostate /*unknown*/) const { return std::string(unknown); }
        std::string operator()(bool value) const { return value ? "yes" : "no"; }
        std::string operator()(std::int64_t value) const {
            if (unit == Unit::plain) {
                return std::to_string(value);
            }
            return unit == Unit::count ? readable_count(value)
                                       : in_unit(static_cast<double>(value), unit);
        }
        std::string operator()(double value) const {
            return std::isfinite(value) ? in_unit(value, unit) : std::string(unknown);
        }
        std::string operator()(const std::string& text) const { return text; }
        std::string operator()(const RankList& ranks) const { return ranks.text(); }
    };
    return std::visit(Writer{unit}, cell);
}

std::string render_text(std::span<const Table> tables, TextSize size) {
    std::string text;
    for (const Table& table : tables) {
        const std::string body = table.layout == Layout::hidden ? "" : body_of(table, size);
        if (!body.empty()) {
            text += text.empty() ? "" : "\n";
            text += table.title.empty() ? body : wrapped("", printable(table.title)) + body;
        }
    }
    return text;
}

}  // namespace mpitap::render
