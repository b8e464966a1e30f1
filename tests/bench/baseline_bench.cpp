// The merge and the analyses beside those of version 0.1.0, whose build is MPITAP_BASELINE.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>

#include "tests/bench/bench.hpp"

namespace mpitap::bench {
namespace {

using namespace test;
namespace fs = std::filesystem;

constexpr int turns = 2;

/// The least seconds of each. They take turns, so that a change in the machine meets them all.
std::vector<double> seconds_of(const std::vector<Words>& commands, const Scratch& folder) {
    std::vector<double> least(commands.size(), HUGE_VAL);
    for (int turn = 0; turn < turns; ++turn) {
        for (std::size_t command = 0; command < commands.size(); ++command) {
            least[command] =
                std::min(least[command],
                         median_seconds(
                             {commands[command], {}, folder.path(), std::chrono::minutes(10)}, 1));
        }
    }
    return least;
}

/// `baseline` is its build folder. It writes the job, so that both versions can read it.
void measure_job(const std::string& baseline, const std::string& name, const Words& shape) {
    const Scratch folder;
    const std::string old = baseline + "/bin/mpitap";
    const double calls = std::stod(
        run_successfully(
            {Words{baseline + "/tests/synthesize", folder / "job", "calls=10000000"} + shape})
            .out);
    const std::vector<double> merge = seconds_of(
        {{old, "merge", "job", "-o", "old"}, {utility_path(), "merge", "job", "-o", "new"}},
        folder);
    at_most(name + ": merged size", 6, static_cast<double>(fs::file_size(folder / "new")) / calls,
            "bytes a call");
    for (const std::string command :
         {"summary", "waits", "overlap", "traffic", "regions", "diagnose", "compare", "report"}) {
        const auto words = [&](const std::string& program, const std::string& trace) {
            return Words{program, command, trace} + (command == "compare" ? Words{trace}
                                                     : command == "report"
                                                         ? Words{"-o", "/dev/null"}
                                                         : Words{});
        };
        const Words own = words(utility_path(), "new");
        const std::vector<double> seconds =
            seconds_of({words(old, "old"), own + Words{"-j", "2"}, own + Words{"-j", "1"}}, folder);
        const std::string what = fmt::format("{}: `{}`", name, command);
        at_least(what, 4, seconds[0] / seconds[1], "times as fast",
                 fmt::format("{:.3f} s and {:.3f} s", seconds[0], seconds[1]));
        at_least(what + ", `-j 2` to `-j 1`", 1.7, seconds[2] / seconds[1], "times as fast");
        if (command == "summary") {
            at_least(what + " with the merge", 2, (merge[0] + seconds[0]) / (merge[1] + seconds[1]),
                     "times as fast",
                     fmt::format("the merges take {:.2f} s and {:.2f} s", merge[0], merge[1]));
        }
    }
}

}  // namespace

void measure() {
    const char* const old = std::getenv("MPITAP_BASELINE");  // NOLINT(concurrency-mt-unsafe)
    if (old == nullptr) {
        throw std::runtime_error("MPITAP_BASELINE is not set; run scripts/bench baseline");
    }
    measure_job(old, "Pingpong", {"pattern=pingpong"});
    measure_job(old, "Stencil on 64 hosts",
                {"pattern=stencil", "ranks=64", "hosts=64", "skew=5s", "drift=100"});
    measure_job(old, "Stencil of 4,096 ranks", {"pattern=stencil", "ranks=4096"});
    measure_job(old, "Stencil of 16,384 ranks", {"pattern=stencil", "ranks=16384"});
}

}  // namespace mpitap::bench
