#include "merge/discover/wall_time.hpp"

#include <fmt/chrono.h>

#include <chrono>
#include <ctime>

namespace mpitap::discover {

std::int64_t wall_time_now() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string readable_wall_time(std::int64_t wall_ns) {
    const std::time_t seconds = wall_ns / 1'000'000'000;
    return fmt::format("{:%F %T %Z}", fmt::localtime(seconds));
}

}  // namespace mpitap::discover
