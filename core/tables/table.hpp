// What every analysis returns, and one renderer shows as text, CSV, JSON or HTML.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "core/model/rank_list.hpp"

namespace mpitap::inline tables {

/// std::monostate is "unknown" or "does not apply".
using Cell = std::variant<std::monostate, bool, std::int64_t, double, std::string, RankList>;

/// How text shows a column's numbers. Machine formats give them as they are.
enum class Unit : std::uint8_t {
    plain,
    count,
    nanoseconds,  // the key ends in _ns
    bytes,
    bytes_per_second,
    fraction,  // 1 is 100%
};

struct Column {
    std::string key;    // in CSV and JSON
    std::string title;  // in text; a column without one is left out there
    Unit unit = Unit::plain;
};

enum class Layout : std::uint8_t {
    rows,
    fields,     // its one row as "title: value" lines
    sentences,  // each row's titled cells as wrapped paragraphs
    hidden,     // only in machine formats
};

struct Table {
    std::string key;      // in JSON, and for --table
    std::string title{};  // in text
    std::vector<Column> columns{};
    std::vector<std::vector<Cell>> rows{};  // the most important first
    Layout layout = Layout::rows;
    std::size_t screen_rows = 10;  // what text shows without --all
    std::string when_empty{};      // what text says instead; nothing, if this is empty too
};

/// Something worth fixing, in a plain sentence.
struct Finding {
    std::string kind;
    std::string sentence;
    std::string site;
    std::int64_t saving_ns = 0;  // the most that fixing it could take off the elapsed time
    std::string command;         // the mpitap command that shows more, such as "waits"
    std::optional<std::int32_t> rank;
    std::optional<std::int64_t> moment_ns;  // its worst instance
};

struct Result {
    std::vector<Table> tables;
    std::vector<std::string> notices;  // what the analysis could not see
};

}  // namespace mpitap::inline tables
