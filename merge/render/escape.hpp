// Users' text, kept as text.
#pragma once

#include <string>
#include <string_view>

namespace mpitap::render {

/// With its quotes. Bytes that are not UTF-8 become U+FFFD.
std::string json_string(std::string_view text);

/// With the same replacement, and nothing escaped.
std::string valid_utf8(std::string_view text);

/// Quoted where needed. What a spreadsheet would take for a formula gets an apostrophe first.
std::string csv_field(std::string_view text);
/// For the inside of a quoted CSV field.
std::string quotes_doubled(std::string_view text);

}  // namespace mpitap::render
