// summary, traffic, regions and compare, as commands on whole jobs.
#include <catch2/catch.hpp>

#include "tests/support/applications.hpp"

namespace mpitap::test {
namespace {

constexpr std::size_t screen_lines = 50;
constexpr std::int64_t nap_ns = 20'000'000;

void check_fits_the_screen(const std::string& text) {
    INFO(text);
    const std::vector<std::string> lines = lines_of(text);
    CHECK(lines.size() <= screen_lines);
    CHECK(std::all_of(lines.begin(), lines.end(),
                      [](const auto& line) { return line.size() <= 100; }));
}

void check_times_add_up(const Rows& ranks) {
    for (const Row& rank : ranks) {
        CHECK(rank.number("mpi_ns") > 0);
        CHECK(rank.number("outside_ns") > 0);
        CHECK(rank.number("outside_ns") + rank.number("mpi_ns") + rank.number("flush_ns") +
                  rank.number("paused_ns") ==
              rank.number("elapsed_ns"));
    }
}

}  // namespace

TEST_CASE("LAMMPS has a halo exchange, its true number of steps and times that add up") {
    JobSpec spec = lammps_melt(70);
    spec.ranks = GENERATE(2, 4);
    spec.launcher_flags = {"--mca", "mpi_yield_when_idle", "1"};
    const MpiJob job(spec);
    write_application_inputs(job.folder());
    REQUIRE(job.run().status == 0);

    const Row pattern = job.table({"traffic"}, "pattern").at(0);
    CHECK(pattern["pattern"] == "halo");
    CHECK(pattern["grid"] == (spec.ranks == 2 ? "2" : "2 x 2"));
    CHECK(pattern.number("steps") == 70);
    CHECK(pattern.number("unmatched_sends") + pattern.number("unmatched_receives") == 0);

    const Rows ranks = job.table({"summary"}, "ranks");
    check_times_add_up(ranks);
    const Rows ends = job.events({"--ranks", "0", "--call", "Init,Finalize"});
    CHECK(ranks.at(0).number("elapsed_ns") ==
          ends.at(1).number("start_ns") - ends.at(0).number("end_ns"));
    const Rows calls = job.table({"summary"}, "calls");
    CHECK(where(calls, "call", "MPI_Send").at(0).number("sent_bytes") ==
          where(calls, "call", "MPI_Irecv").at(0).number("received_bytes"));

    for (const Words& command :
         {Words{"summary"}, Words{"traffic"}, Words{"compare", job.traces()}}) {
        check_fits_the_screen(job.text(command));
    }
}

TEST_CASE("regions tie between ranks, differ between them and narrow other commands") {
    const MpiJob job({.program = "phases", .ranks = 3});
    REQUIRE(job.run().status == 0);

    const Rows regions = job.table({"regions"}, "regions");
    REQUIRE(regions.size() == 5);
    CHECK(where(regions, "path", "start").at(0).number("calls") == 3);
    CHECK(where(regions, "path", "step/halo").at(0).number("calls") == 18);
    const Row output = where(regions, "path", "step/output, \"slow\"").at(0);
    CHECK(std::tuple(output.number("calls"), output.number("ranks"), output.number("max_rank")) ==
          std::tuple(2, 1, 1));
    CHECK(output.number("total_ns") >= 2 * nap_ns * 99 / 100);
    const Row flops = job.table({"regions"}, "counters").at(0);
    CHECK(std::tuple(flops.number("total"), flops.number("min_rank"), flops.number("max_rank")) ==
          std::tuple(420, 0, 1));

    const std::vector<std::string> samples =
        lines_of(job.text({"regions", "--samples", "--ranks", "2", "--region", "kernel"}));
    REQUIRE(samples.size() == 7);
    CHECK(samples.front().ends_with(",n,flops"));
    CHECK(samples.back().starts_with("kernel,step/kernel,2,0,"));

    const Rows calls = job.table({"summary", "--region", "halo"}, "calls");
    REQUIRE(calls.size() == 1);
    CHECK(calls[0].number("calls") == 18);
    CHECK(job.table({"traffic", "--region", "step"}, "pattern").at(0).number("steps") == 6);
    CHECK(job.table({"traffic", "--region", "kernel"}, "matrix").empty());
    CHECK(job.mpitap({"summary", "--region", "nowhere", job.traces()}).status == 2);

    const Rows ranks = job.table({"summary"}, "ranks");
    check_times_add_up(ranks);
    CHECK(ranks.at(0).number("paused_ns") >= nap_ns * 99 / 100);
}

TEST_CASE("bad use of regions is reported once and spares the rest of the tree") {
    const MpiJob job({.program = "phases", .arguments = {"6", "bad"}, .ranks = 1});
    REQUIRE(job.run().status == 0);
    const Outcome outcome = job.mpitap({"regions", job.traces()});
    check_fits_the_screen(outcome.out);
    CHECK(occurrences(outcome.err, "never begun") == 1);
    CHECK(occurrences(outcome.err, "tpyo") == 1);
    const std::string csv = job.text({"regions", "--format", "csv"});
    for (const char* row : {"\nstep,step,6,", "\nstep/halo,  halo,6,", "\ntypo,typo,3,",
                            "\n(null),(null),1,", "\nmany/17,  17,1,"}) {
        CHECK(occurrences(csv, row) == 1);
    }
}

}  // namespace mpitap::test
