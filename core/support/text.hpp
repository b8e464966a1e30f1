#pragma once

#include <string>
#include <string_view>

namespace mpitap {

/// Without the spaces and line ends around it.
std::string_view trimmed(std::string_view text);

/// Safe to show on a terminal: control characters become \xNN.
std::string printable(std::string_view text);

}  // namespace mpitap
