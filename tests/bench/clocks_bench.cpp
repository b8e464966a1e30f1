// What aligning 64 hosts costs, and how well it does.
#include <fmt/core.h>

#include <algorithm>

#include "merge/engine/open_trace.hpp"
#include "tests/bench/bench.hpp"
#include "tests/support/synthetic_job.hpp"

namespace mpitap::bench {
namespace {

using namespace test;

constexpr std::int32_t hosts = 64;

void measure_alignment(std::string_view name, Pattern pattern, std::int32_t ranks) {
    const Scratch scratch;
    const std::string merged = scratch / "job.mpitap";
    SyntheticOptions options{
        .pattern = pattern, .ranks = ranks, .skew_ns = 5'000'000'000, .drift_ppm = 100};
    options.steps = steps_for_calls(options, 20'000'000);
    const auto merge_seconds = [&](const std::string& folder) {
        SyntheticJob(options).write(folder);
        return median_seconds({{utility_path(), "merge", folder, "-o", merged}}, 3);
    };
    const double one_clock = merge_seconds(scratch / "one");
    options.hosts = hosts;
    const double aligned = merge_seconds(scratch / "many");

    const SyntheticJob truth(options);
    const std::unique_ptr<index::Trace> trace = engine::open_trace(merged);
    std::uint64_t violations = 0;
    int outside = 0;
    std::int64_t worst_error = 0;
    std::int64_t widest = 0;
    for (std::int32_t index = 0; index < hosts; ++index) {
        const Host& host = trace->job().hosts[index];
        const std::int64_t error = host.offset_ns + truth.clock(index).skew_ns;
        violations += host.violations;
        outside += error > host.maybe_earlier_ns.value() || -error > host.maybe_later_ns.value();
        worst_error = std::max(worst_error, std::abs(error));
        widest = std::max({widest, *host.maybe_earlier_ns, *host.maybe_later_ns});
    }
    const std::string job = fmt::format("{}, {} ranks on {} hosts", name, ranks, hosts);
    at_most(job + ": merge against one clock", 3, aligned / one_clock, "times",
            fmt::format("{:.2f} s and {:.2f} s for 20 million calls", aligned, one_clock));
    at_most(job + ": violations, and offsets outside their uncertainty", 0,
            static_cast<double>(violations + outside), "",
            fmt::format("worst error {} ns, widest uncertainty {} ns", worst_error, widest));
}

}  // namespace

void measure() {
    measure_alignment("Stencil", Pattern::stencil, hosts);
    measure_alignment("Stencil", Pattern::stencil, 16 * hosts);
    measure_alignment("All-to-all", Pattern::all_to_all, hosts);
    measure_alignment("Master and workers", Pattern::master_workers, hosts);
}

}  // namespace mpitap::bench
