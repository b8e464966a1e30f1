#pragma once

#include <cstddef>

namespace mpitap::inline support {

/// Asks for the cache lines of a value that is about to be changed.
template <typename Value>
[[gnu::always_inline]] inline void prefetch(const Value& value) {
    const char* const bytes = reinterpret_cast<const char*>(&value);
    for (std::size_t offset = 0; offset < sizeof value; offset += 64) {
        __builtin_prefetch(bytes + offset, 1);
    }
    __builtin_prefetch(bytes + sizeof value - 1, 1);
}

}  // namespace mpitap::inline support
