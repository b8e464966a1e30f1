// The one renderer of tables.
#pragma once

#include <span>
#include <string>

#include "core/tables/table.hpp"

namespace mpitap::render {

enum class TextSize : std::uint8_t {
    screen,  // Table::screen_rows, with long names shortened to fit the width
    all,
};

/// A cell as people read it.
std::string readable(const Cell& cell, Unit unit);
/// A cell as JSON: ranks are an array, and what is unknown is null.
std::string json_value(const Cell& cell);

std::string render_text(std::span<const Table> tables, TextSize size);
std::string render_csv(const Table& table);
/// An object of tables, each an array of row objects.
std::string render_json(std::span<const Table> tables);

}  // namespace mpitap::render
