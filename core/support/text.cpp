#include "core/support/text.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>

#include "core/support/error.hpp"

namespace mpitap::inline support {
namespace {

std::string escaped(unsigned char byte) {
    constexpr std::string_view digits = "0123456789abcdef";
    return {'\\', 'x', digits[byte >> 4U], digits[byte & 15U]};
}

}  // namespace

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view spaces = " \t\r\n";
    const std::size_t first = text.find_first_not_of(spaces);
    return first == std::string_view::npos
               ? std::string_view()
               : text.substr(first, text.find_last_not_of(spaces) - first + 1);
}

std::string printable(std::string_view text) {
    std::string result;
    unsigned char previous = 0;
    for (const char character : text) {
        const auto byte = static_cast<unsigned char>(character);
        // U+0080 to U+009F are control characters too.
        const bool ends_c1_control = previous == 0xc2 && byte >= 0x80 && byte < 0xa0;
        if (ends_c1_control) {
            result.pop_back();
        }
        if (byte < 0x20 || byte == 0x7f || ends_c1_control) {
            result += escaped(byte);
        } else {
            result += character;
        }
        previous = byte;
    }
    return result;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
    std::vector<std::string_view> pieces;
    for (std::size_t begin = 0; begin <= text.size(); begin += pieces.back().size() + 1) {
        pieces.push_back(text.substr(begin, text.find(separator, begin) - begin));
    }
    return pieces;
}

std::string normalized(std::string_view text) {
    std::string word(trimmed(text));
    std::transform(word.begin(), word.end(), word.begin(),
                   [](unsigned char letter) { return std::tolower(letter); });
    return word;
}

std::ptrdiff_t choose(std::string_view text, std::initializer_list<std::string_view> words) {
    const auto* const chosen = std::find(words.begin(), words.end(), normalized(text));
    if (chosen != words.end()) {
        return chosen - words.begin();
    }
    std::string cause = "'" + printable(text) + "' is not one of";
    for (const std::string_view word : words) {
        cause.append(word == *words.begin() ? " " : ", ").append(word);
    }
    throw Error(ErrorKind::usage, cause);
}

std::uint64_t parse_whole_number(std::string_view text, std::uint64_t least, std::uint64_t most) {
    text = trimmed(text);
    std::uint64_t value = 0;
    const auto [end, status] = std::from_chars(text.begin(), text.end(), value);
    if (status != std::errc{} || end != text.end() || value < least || value > most) {
        throw Error(ErrorKind::usage, "'" + printable(text) + "' is not a whole number from " +
                                          std::to_string(least) + " to " + std::to_string(most));
    }
    return value;
}

std::string shell_quoted(std::string_view word) {
    const auto is_plain = [](unsigned char letter) {
        return std::isalnum(letter) != 0 ||
               std::string_view("_-+.,/:=@%").find(static_cast<char>(letter)) != std::string::npos;
    };
    if (!word.empty() && std::all_of(word.begin(), word.end(), is_plain)) {
        return std::string(word);
    }
    // Only $'...' can spell a control character without sending it to the terminal.
    const bool has_controls = printable(word) != word;
    std::string quoted = has_controls ? "$'" : "'";
    for (const char character : word) {
        const auto byte = static_cast<unsigned char>(character);
        if (has_controls && (byte < 0x20 || byte >= 0x7f || byte == '\\' || byte == '\'')) {
            quoted += escaped(byte);
        } else {
            quoted += character == '\'' ? "'\\''" : std::string(1, character);
        }
    }
    return quoted + "'";
}

}  // namespace mpitap::inline support
