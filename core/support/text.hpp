#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace mpitap::inline support {

/// Without the spaces and line ends around it.
std::string_view trimmed(std::string_view text);

/// Safe to show on a terminal: control characters become \xNN.
std::string printable(std::string_view text);

/// Always at least one piece.
std::vector<std::string_view> split(std::string_view text, char separator);

/// Trimmed and in lower case.
std::string normalized(std::string_view text);

/// The position of `text` among the lower-case `words`, in any letter case. Throws a usage error.
std::ptrdiff_t choose(std::string_view text, std::initializer_list<std::string_view> words);

/// Throws a usage error.
std::uint64_t parse_whole_number(std::string_view text, std::uint64_t least, std::uint64_t most);

/// As one word of a shell command, and safe to show on a terminal.
std::string shell_quoted(std::string_view word);

}  // namespace mpitap::inline support
