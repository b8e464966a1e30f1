#include <catch2/catch.hpp>

#include "tests/support/mpi_job.hpp"

namespace mpitap::test {
namespace {

TEST_CASE("a rank on another host with a wrong wall clock is brought into line") {
    const std::int64_t skew_seconds = GENERATE(-3, 100'000);
    const MpiJob job({.program = "exchanges",
                      .arguments = {"swap"},
                      .environment = {{"SKEW_SECONDS", std::to_string(skew_seconds)}},
                      .preloads = {preload_path("other_host")}});
    REQUIRE(job.run().status == 0);
    const Row host = where(job.table({"info"}, "hosts"), "host", "elsewhere").at(0);
    CHECK(host["clock"] == "fitted");
    CHECK(host.number("violations") == 0);
    const std::int64_t error = host.number("offset_ns") + skew_seconds * 1'000'000'000;
    constexpr std::int64_t anchor_error_ns = 100'000;  // between readings of two clocks
    CHECK(error <= host.number("maybe_earlier_ns") + anchor_error_ns);
    CHECK(-error <= host.number("maybe_later_ns") + anchor_error_ns);

    const Rows events = where(job.events(), "call", "MPI_Sendrecv_replace");
    const Rows first = where(events, "rank", "0");
    const Rows second = where(events, "rank", "1");
    REQUIRE(first.size() == 200);
    for (std::size_t index = 0; index < first.size(); ++index) {
        REQUIRE(first[index].number("start_ns") <= second.at(index).number("end_ns"));
        REQUIRE(second[index].number("start_ns") <= first[index].number("end_ns"));
    }
}

}  // namespace
}  // namespace mpitap::test
