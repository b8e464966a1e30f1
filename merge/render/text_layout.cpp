#include "merge/render/text_layout.hpp"

#include <algorithm>

namespace mpitap::render {
namespace {

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xc0U) != 0x80; }

/// The bytes in the first `characters`.
std::size_t bytes_in(std::string_view text, std::size_t characters) {
    std::size_t bytes = 0;
    while (bytes < text.size() && (!starts_character(text[bytes]) || characters-- > 0)) {
        ++bytes;
    }
    return bytes;
}

}  // namespace

std::size_t width_of(std::string_view text) {
    return static_cast<std::size_t>(std::count_if(text.begin(), text.end(), starts_character));
}

std::string padding(std::string_view text, std::size_t width) {
    return std::string(width - std::min(width, width_of(text)), ' ');
}

std::string shortened(std::string_view text, std::size_t width) {
    constexpr std::string_view dots = "...";
    const std::size_t full = width_of(text);
    if (full <= width || width < dots.size()) {
        return std::string(text);
    }
    const std::size_t head = (width - dots.size()) * 2 / 5;
    const std::size_t tail = width - dots.size() - head;
    return std::string(text.substr(0, bytes_in(text, head)))
        .append(dots)
        .append(text.substr(bytes_in(text, full - tail)));
}

std::string wrapped(std::string_view lead, std::string_view paragraph) {
    const std::size_t indent = width_of(lead);
    const std::size_t room = screen_width - std::min(indent, screen_width / 2);
    std::string text(lead);
    while (bytes_in(paragraph, room) < paragraph.size()) {
        // A word that is longer than a line stays whole, so that it can be copied.
        std::size_t space = paragraph.rfind(' ', bytes_in(paragraph, room));
        space = space == std::string_view::npos ? paragraph.find(' ') : space;
        if (space == std::string_view::npos) {
            break;
        }
        text.append(paragraph.substr(0, space)).append("\n").append(indent, ' ');
        paragraph.remove_prefix(space + 1);
    }
    return text.append(paragraph).append("\n");
}

std::string definition_list(const std::vector<Definition>& entries) {
    std::size_t width = 0;
    for (const Definition& entry : entries) {
        width = std::max(width, width_of(entry.term));
    }
    std::string text;
    for (const Definition& entry : entries) {
        text += wrapped("  " + entry.term + padding(entry.term, width + 2), entry.meaning);
    }
    return text;
}

}  // namespace mpitap::render
