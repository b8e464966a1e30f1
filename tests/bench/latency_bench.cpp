// How soon each command answers on the trace of scripts/demo.
#include <fmt/format.h>

#include <filesystem>

#include "tests/bench/workload.hpp"

void mpitap::bench::measure() {
    using namespace test;
    const MpiJob job(on_own_cores({.program = "stencil", .arguments = {"slow"}}, Tracer::mpitap));
    run_successfully(job.command());
    std::vector<Words> commands{{"merge", job.traces(), "-o", "demo"}, {"compare", "demo", "demo"}};
    for (const char* name : {"info", "dump", "summary", "diagnose", "overlap", "waits", "traffic",
                             "regions", "report"}) {
        commands.push_back({name, "demo"});
    }
    for (const char* format : {"perfetto", "chrome", "otf2", "interpol"}) {
        commands.push_back({"export", "demo", "--format", format, "-o", "exported"});
    }
    for (const Words& words : commands) {
        std::vector<double> seconds(5);
        for (double& each : seconds) {
            std::filesystem::remove_all(job.folder() / "exported");
            each = median_seconds({Words{utility_path()} + words, {}, job.folder().path()}, 1);
        }
        at_most(
            fmt::format("`{}`", words[0] == "export" ? "export --format " + words[3] : words[0]),
            100, 1e3 * median(seconds), "ms");
    }
}
