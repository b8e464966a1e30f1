#include "merge/render/escape.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/support/text.hpp"

namespace mpitap::render {

std::string json_string(std::string_view text) {
    const auto is_plain = [](char byte) {
        return byte >= ' ' && byte <= '~' && byte != '"' && byte != '\\';
    };
    if (std::all_of(text.begin(), text.end(), is_plain)) {
        return '"' + std::string(text) + '"';  // much faster, for the many strings of a report
    }
    // ASCII only, so that no control character reaches a terminal.
    return nlohmann::json(text).dump(-1, ' ', true, nlohmann::json::error_handler_t::replace);
}

std::string valid_utf8(std::string_view text) {
    return nlohmann::json::parse(json_string(text)).get<std::string>();
}

std::string csv_field(std::string_view text) {
    std::string field = printable(text);
    if (trimmed(field).find_first_of("=+-@") == 0) {
        field.insert(0, 1, '\'');
    }
    // Spreadsheets in many languages split at semicolons.
    return field.find_first_of(",;\"") == std::string::npos ? field
                                                            : '"' + quotes_doubled(field) + '"';
}

std::string quotes_doubled(std::string_view text) {
    std::string doubled;
    for (const char character : text) {
        doubled.append(character == '"' ? 2 : 1, character);
    }
    return doubled;
}

}  // namespace mpitap::render
