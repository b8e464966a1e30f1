#include "core/support/text.hpp"

namespace mpitap {

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view spaces = " \t\r\n";
    const std::size_t first = text.find_first_not_of(spaces);
    return first == std::string_view::npos
               ? std::string_view()
               : text.substr(first, text.find_last_not_of(spaces) - first + 1);
}

std::string printable(std::string_view text) {
    constexpr std::string_view digits = "0123456789abcdef";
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
            result += {'\\', 'x', digits[byte >> 4U], digits[byte & 15U]};
        } else {
            result += character;
        }
        previous = byte;
    }
    return result;
}

}  // namespace mpitap
