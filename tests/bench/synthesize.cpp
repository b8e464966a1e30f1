// Writes a synthetic job folder, for measuring by hand.
#include <fmt/core.h>

#include <cstdio>
#include <map>

#include "core/model/limits.hpp"
#include "core/support/error.hpp"
#include "core/support/text.hpp"
#include "core/support/units.hpp"
#include "tests/support/synthetic_job.hpp"

namespace mpitap::test {
namespace {

constexpr const char* usage =
    "usage: synthesize FOLDER "
    "[pattern=pingpong|stencil|all_to_all|master_workers|one_way|all_pairs]\n"
    "  [calls=1000000] [ranks=2] [hosts=1] [compute=0s] [latency=400ns] [seed=1]\n"
    "  [skew=0s] [drift=0 (ppm)] [drift_change=0 (ppm)] [collectives=yes|no]";

void synthesize(const std::string& folder, std::span<char*> words) {
    SyntheticOptions options;
    std::int64_t calls = 1'000'000;
    std::string_view value;
    const auto number = [&](std::uint64_t most) { return parse_whole_number(value, 0, most); };
    const std::map<std::string_view, std::function<void()>> setters{
        {"pattern",
         [&] {
             options.pattern =
                 static_cast<Pattern>(choose(value, {"pingpong", "stencil", "all_to_all",
                                                     "master_workers", "one_way", "all_pairs"}));
         }},
        {"calls", [&] { calls = number(1ULL << 50U); }},
        {"ranks", [&] { options.ranks = parse_whole_number(value, 1, limits::ranks); }},
        {"hosts", [&] { options.hosts = number(limits::ranks); }},
        {"compute", [&] { options.compute_ns = parse_duration(value); }},
        {"latency", [&] { options.latency_ns = parse_duration(value); }},
        {"seed", [&] { options.seed = number(~0ULL); }},
        {"skew", [&] { options.skew_ns = parse_duration(value); }},
        {"drift", [&] { options.drift_ppm = number(10'000); }},
        {"drift_change", [&] { options.drift_change_ppm = number(10'000); }},
        {"collectives", [&] {
             options.collectives = choose(value, {"no", "yes"}) == 1;
         }}};
    for (const std::string_view word : words) {
        const std::size_t equals = word.find('=');
        const auto setter = setters.find(word.substr(0, equals));
        if (equals == std::string_view::npos || setter == setters.end()) {
            throw Error(ErrorKind::usage, usage);
        }
        value = word.substr(equals + 1);
        setter->second();
    }
    options.steps = steps_for_calls(options, calls);
    fmt::print("{} calls\n", SyntheticJob(options).write(folder));
}

}  // namespace
}  // namespace mpitap::test

int main(int argc, char** argv) {
    try {
        if (argc < 2 || argv[1][0] == '-') {
            throw mpitap::Error(mpitap::ErrorKind::usage, mpitap::test::usage);
        }
        mpitap::test::synthesize(argv[1], {argv + 2, argv + argc});
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
}
