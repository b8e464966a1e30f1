#include "core/support/units.hpp"

#include <array>
#include <charconv>
#include <cmath>
#include <span>

#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace mpitap::inline support {
namespace {

struct Scale {
    std::string_view name;
    double size;
};

constexpr std::array<Scale, 6> time_scales{
    {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 60e9}, {"h", 3600e9}}};
constexpr std::array<Scale, 6> byte_scales{{{"B", 1},
                                            {"KiB", 0x1p10},
                                            {"MiB", 0x1p20},
                                            {"GiB", 0x1p30},
                                            {"TiB", 0x1p40},
                                            {"PiB", 0x1p50}}};
constexpr std::array<Scale, 5> other_time_spellings{
    {{"", 1e9}, {"sec", 1e9}, {"m", 60e9}, {"\u00b5s", 1e3}, {"\u03bcs", 1e3}}};

std::string digits(double number, std::chars_format format, int precision) {
    std::array<char, 400> text{};
    return {text.data(), std::to_chars(text.begin(), text.end(), number, format, precision).ptr};
}

std::string three_digits(double number) {
    const double size = std::abs(number);
    return digits(number, std::chars_format::fixed, size < 9.995 ? 2 : size < 99.95 ? 1 : 0);
}

/// In the first scale that keeps the number, once rounded, below `base`.
std::string scaled(double value, std::span<const Scale> scales, double base) {
    std::size_t step = 0;
    while (step + 1 < scales.size() && std::abs(value) / scales[step].size >= base - 0.5) {
        ++step;
    }
    const double number = value / scales[step].size;
    return (step == 0 ? digits(number, std::chars_format::fixed, 0) : three_digits(number)) + " " +
           std::string(scales[step].name);
}

double nanoseconds_in(std::string_view unit) {
    for (const auto scales : {std::span<const Scale>(time_scales), {other_time_spellings}}) {
        for (const Scale& scale : scales) {
            if (scale.name == unit) {
                return scale.size;
            }
        }
    }
    return NAN;
}

}  // namespace

std::string readable_duration(double nanoseconds) { return scaled(nanoseconds, time_scales, 1000); }

std::string readable_bytes(double bytes) { return scaled(bytes, byte_scales, 1024); }

std::string readable_rate(double bytes_per_second) {
    return readable_bytes(bytes_per_second) + "/s";
}

std::string readable_percent(double fraction) {
    if (fraction > 0 && fraction < 0.0005) {
        return "<0.1%";
    }
    return digits(100 * fraction, std::chars_format::fixed, std::abs(fraction) < 0.9995 ? 1 : 0) +
           "%";
}

std::string readable_number(double number) {
    const double size = std::abs(number);
    if (size < 1 || !(size < 1e15)) {
        return digits(number, std::chars_format::general, 3);
    }
    return size < 100 ? three_digits(number) : readable_count(std::llround(number));
}

std::string readable_count(std::int64_t count) {
    std::string text = std::to_string(count);
    for (auto place = std::ssize(text) - 3; place > (count < 0 ? 1 : 0); place -= 3) {
        text.insert(text.begin() + place, ',');
    }
    return text;
}

std::string counted(std::int64_t count, std::string_view singular, std::string_view plural) {
    std::string text = readable_count(count) + " ";
    if (count == 1) {
        return text.append(singular);
    }
    return plural.empty() ? text.append(singular).append("s") : text.append(plural);
}

std::int64_t parse_duration(std::string_view text) {
    text = trimmed(text);
    double number = NAN;
    const char* unit = std::from_chars(text.begin(), text.end(), number).ptr;
    const double nanoseconds = number * nanoseconds_in(normalized({unit, text.end()}));
    if (!(nanoseconds >= 0 && nanoseconds < 9e18)) {
        throw Error(ErrorKind::usage, "'" + printable(text) +
                                          "' is not a time; write one like 1.5s, with ns, us, ms, "
                                          "s, min or h");
    }
    return std::llround(nanoseconds);
}

}  // namespace mpitap::inline support
