// Numbers as people read them, in tables and in sentences: three significant digits.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace mpitap::inline support {

/// "512 ns", "1.23 us", "45.0 ms", "120 s", "12.5 min", "3.00 h"
std::string readable_duration(double nanoseconds);
/// "512 B", "1.50 KiB", "20.0 GiB"
std::string readable_bytes(double bytes);
/// "1.50 GiB/s"
std::string readable_rate(double bytes_per_second);
/// "12.3%" for 0.123, and "<0.1%" for less that is still more than nothing.
std::string readable_percent(double fraction);
/// "0.00123", "12.3", "1,234"
std::string readable_number(double number);
/// "1,234,567", with every digit.
std::string readable_count(std::int64_t count);
/// "1 rank", "1,024 ranks". Give `plural` where adding an s is wrong.
std::string counted(std::int64_t count, std::string_view singular, std::string_view plural = {});

/// Nanoseconds from "1.5s", "200 ms", "2min"; a bare number is seconds. Throws a usage error.
std::int64_t parse_duration(std::string_view text);

}  // namespace mpitap::inline support
