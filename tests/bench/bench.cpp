#include "tests/bench/bench.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <exception>

namespace mpitap::bench {
namespace {

std::string quantity(double value, std::string_view unit) {
    const std::string number =
        std::abs(value) < 100 ? fmt::format("{:.3g}", value) : fmt::format("{:.0f}", value);
    return unit.empty() ? number : fmt::format("{} {}", number, unit);
}

void print_row(std::string_view what, std::string_view target, std::string_view measured,
               std::string_view detail, std::string_view met) {
    fmt::print("| {} | {} | {}{} | {} |\n", what, target, measured,
               detail.empty() ? "" : fmt::format(" ({})", detail), met);
    std::fflush(stdout);
}

}  // namespace

void at_most(std::string_view what, double target, double measured, std::string_view unit,
             std::string_view detail) {
    print_row(what, "≤ " + quantity(target, unit), quantity(measured, unit), detail,
              measured <= target ? "yes" : "**no**");
}

void at_least(std::string_view what, double target, double measured, std::string_view unit,
              std::string_view detail) {
    print_row(what, "≥ " + quantity(target, unit), quantity(measured, unit), detail,
              measured >= target ? "yes" : "**no**");
}

void figure(std::string_view what, double measured, std::string_view unit,
            std::string_view detail) {
    print_row(what, "", quantity(measured, unit), detail, "");
}

double median(std::vector<double> samples) {
    std::sort(samples.begin(), samples.end());
    return (samples.at((samples.size() - 1) / 2) + samples.at(samples.size() / 2)) / 2;
}

double median_seconds(test::Command command, int runs) {
    command.keep_output = false;
    std::vector<double> seconds(runs);
    std::generate(seconds.begin(), seconds.end(),
                  [&] { return test::run_successfully(command).seconds; });
    return median(seconds);
}

}  // namespace mpitap::bench

int main() {
    try {
        mpitap::bench::measure();
    } catch (const std::exception& error) {
        std::fprintf(stderr, "bench: %s\n", error.what());
        return 1;
    }
}
