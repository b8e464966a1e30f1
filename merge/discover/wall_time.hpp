#pragma once

#include <cstdint>
#include <string>

namespace mpitap::discover {

inline constexpr double second_ns = 1e9;

/// Nanoseconds since 1970.
std::int64_t wall_time_now();

/// "2027-01-02 18:05:12 UTC", in the local time zone.
std::string readable_wall_time(std::int64_t wall_ns);

}  // namespace mpitap::discover
