#include "interpose/buffer/clock.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <ctime>

#include "core/support/text.hpp"
#include "interpose/buffer/system_text.hpp"

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace mpitap::buffer::clock {
namespace {

bool counter_is_invariant() {
#if defined(__x86_64__)
    constexpr unsigned power_management_leaf = 0x80000007;
    constexpr unsigned invariant_bit = 1U << 8U;
    unsigned unused = 0;
    unsigned features = 0;
    // The kernel withdraws the counter when it finds that the cores disagree.
    const std::string text =
        system_text("/sys/devices/system/clocksource/clocksource0/available_clocksource");
    const std::vector<std::string_view> sources = split(trimmed(text), ' ');
    return __get_cpuid(power_management_leaf, &unused, &unused, &unused, &features) != 0 &&
           (features & invariant_bit) != 0 && std::ranges::count(sources, "tsc") > 0;
#else
    return true;  // the architecture promises it
#endif
}

std::int64_t read_ns(clockid_t which) {
    timespec time{};
    clock_gettime(which, &time);
    return time.tv_sec * 1'000'000'000 + time.tv_nsec;
}

}  // namespace

const bool uses_counter = counter_is_invariant();

std::int64_t monotonic_ns() noexcept { return read_ns(CLOCK_MONOTONIC); }

Anchor anchor() {
    // An interrupt may fall between the readings, so the narrowest of a few brackets wins.
    Anchor best;
    std::int64_t narrowest = never;
    for (int attempt = 0; attempt < 3; ++attempt) {
        const std::int64_t before = ticks();
        const std::int64_t monotonic = monotonic_ns();
        const std::int64_t wall = read_ns(CLOCK_REALTIME);
        const std::int64_t width = ticks() - before;
        if (width < narrowest) {
            narrowest = width;
            best = {uses_counter ? before + width / 2 : monotonic, monotonic, wall};
        }
    }
    return best;
}

std::string domain(const std::string& host) {
    struct stat time_namespace {};
    stat("/proc/self/ns/time", &time_namespace);
    return host + " " + std::string(trimmed(system_text("/proc/sys/kernel/random/boot_id"))) + " " +
           std::to_string(time_namespace.st_ino) + (uses_counter ? " counter" : " monotonic");
}

}  // namespace mpitap::buffer::clock
