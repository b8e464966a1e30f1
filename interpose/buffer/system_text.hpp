#pragma once

#include <string>

#include "core/support/error.hpp"
#include "core/support/file.hpp"

namespace mpitap::buffer {

/// The start of a file in /proc or /sys; empty if a container hides it.
inline std::string system_text(const std::string& path) {
    constexpr std::size_t most_bytes = 1U << 14;
    try {
        std::string buffer;
        return std::string(File(path).read(0, most_bytes, buffer));
    } catch (const Error&) {
        return {};
    }
}

}  // namespace mpitap::buffer
