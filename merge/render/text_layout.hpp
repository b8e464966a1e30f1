// Text for a terminal of 100 columns. Widths count characters, not bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace mpitap::render {

inline constexpr std::size_t screen_width = 100;

std::size_t width_of(std::string_view text);

/// The spaces that fill `text` up to `width`.
std::string padding(std::string_view text, std::size_t width);

/// With "..." in place of its middle, since both ends of a path or a symbol tell the most.
std::string shortened(std::string_view text, std::size_t width);

/// Whole lines: the first starts with `lead`, and the others are indented as far.
std::string wrapped(std::string_view lead, std::string_view paragraph);

struct Definition {
    std::string term;
    std::string meaning;
};

std::string definition_list(const std::vector<Definition>& entries);

}  // namespace mpitap::render
