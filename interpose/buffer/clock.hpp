#pragma once

#include <cstdint>
#include <string>

#include "core/model/definitions.hpp"

namespace mpitap::buffer::clock {

/// Whether ticks are the cycle counter's, or else CLOCK_MONOTONIC's nanoseconds.
[[gnu::visibility("hidden")]] extern const bool uses_counter;

[[gnu::cold]] std::int64_t monotonic_ns() noexcept;

inline std::int64_t read_counter() {
#if defined(__x86_64__)
    return static_cast<std::int64_t>(__builtin_ia32_rdtsc());
#else
    std::int64_t ticks = 0;
    asm volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
#endif
}

[[gnu::always_inline]] inline std::int64_t ticks() {
    if (uses_counter) [[likely]] {
        return read_counter();
    }
    return monotonic_ns();
}

Anchor anchor();

/// Equal in two processes only if their ticks are.
std::string domain(const std::string& host);

}  // namespace mpitap::buffer::clock
