// CSV and JSON.
#include <fmt/core.h>

#include <cmath>

#include "merge/render/escape.hpp"
#include "merge/render/render.hpp"

namespace mpitap::render {
namespace {

std::string json_array(const RankList& ranks) {
    std::string text = "[";
    for (const std::int32_t rank : ranks.expanded()) {
        text += text.size() == 1 ? "" : ",";
        text += rank < 0 ? "null" : std::to_string(rank);
    }
    return text + "]";
}

std::string csv_value(const Cell& cell) {
    if (const auto* text = std::get_if<std::string>(&cell)) {
        return csv_field(*text);
    }
    if (const auto* ranks = std::get_if<RankList>(&cell)) {
        return csv_field(ranks->text());
    }
    const std::string value = json_value(cell);
    return value == "null" ? "" : value;
}

void append_rows(const Table& table, std::string& text) {
    std::vector<std::string> keys;
    for (const Column& column : table.columns) {
        keys.push_back((keys.empty() ? "" : ", ") + json_string(column.key) + ": ");
    }
    for (const std::vector<Cell>& row : table.rows) {
        text += &row == table.rows.data() ? "\n    {" : ",\n    {";
        for (std::size_t column = 0; column < keys.size(); ++column) {
            text.append(keys[column]).append(json_value(row.at(column)));
        }
        text += '}';
    }
}

}  // namespace

std::string json_value(const Cell& cell) {
    struct Writer {
        std::string operator()(std::monostate /*unknown*/) const { return "null"; }
        std::string operator()(bool value) const { return value ? "true" : "false"; }
        std::string operator()(std::int64_t value) const { return std::to_string(value); }
        std::string operator()(double value) const {
            return std::isfinite(value) ? fmt::format("{}", value) : "null";
        }
        std::string operator()(const std::string& text) const { return json_string(text); }
        std::string operator()(const RankList& ranks) const { return json_array(ranks); }
    };
    return std::visit(Writer{}, cell);
}

std::string render_csv(const Table& table) {
    std::string text;
    for (const Column& column : table.columns) {
        text.append(text.empty() ? "" : ",").append(csv_field(column.key));
    }
    text += '\n';
    for (const std::vector<Cell>& row : table.rows) {
        for (std::size_t column = 0; column < table.columns.size(); ++column) {
            text.append(column == 0 ? "" : ",").append(csv_value(row.at(column)));
        }
        text += '\n';
    }
    return text;
}

std::string render_json(std::span<const Table> tables) {
    std::string text = "{";
    for (const Table& table : tables) {
        text += (&table == tables.data() ? "\n  " : ",\n  ") + json_string(table.key) + ": [";
        append_rows(table, text);
        text += table.rows.empty() ? "]" : "\n  ]";
    }
    text += "\n}\n";
    return text;
}

}  // namespace mpitap::render
