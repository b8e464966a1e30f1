#include "merge/engine/wall_time.hpp"

#include <array>
#include <chrono>
#include <ctime>

namespace mpitap {

std::int64_t wall_time_now() {
    return std::chrono::nanoseconds(std::chrono::system_clock::now().time_since_epoch()).count();
}

std::string readable_wall_time(std::int64_t wall_ns) {
    const std::time_t seconds = wall_ns / 1'000'000'000;
    std::tm parts{};
    localtime_r(&seconds, &parts);
    std::array<char, 64> text{};
    return {text.data(), std::strftime(text.data(), text.size(), "%F %T %Z", &parts)};
}

}  // namespace mpitap
