#include <filesystem>

#include "core/storage/rank_file.hpp"
#include "tests/jobs/checks.hpp"

namespace mpitap::test {

#if defined(__x86_64__)
TEST_CASE("the cycle counter is used only if the kernel offers it as a clock source") {
    const bool is_offered = GENERATE(false, true);
    const MpiJob job({.program = "ring",
                      .arguments = {"token"},
                      .ranks = 1,
                      .preloads = {preload_path("clock_sources")}});
    write_file(job.folder() / "clock_sources",
               is_offered ? "kvm-clock tsc \n" : "hyperv_clocksource_tsc_page acpi_pm \n");
    REQUIRE(job.run().status == 0);
    std::string domain;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(job.traces())) {
        if (entry.is_regular_file()) {
            storage::scan_rank_file(
                File(entry.path()),
                {[&](Process&& process) { domain = process.clock_domain; }, [](Definitions&&) {},
                 [](const BlockInfo&, storage::Extent) {}, [](storage::Extent, bool) {}});
        }
    }
    const bool is_invariant =
        occurrences(run_successfully({{"cat", "/proc/cpuinfo"}}).out, " nonstop_tsc") > 0;
    CHECK_THAT(domain, Catch::EndsWith(is_offered && is_invariant ? " counter" : " monotonic"));
}
#endif

}  // namespace mpitap::test
