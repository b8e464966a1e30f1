#include "core/analysis/regions/regions.hpp"

#include <catch2/catch.hpp>
#include <cmath>
#include <random>

#include "core/timeline/views.hpp"
#include "tests/support/trace_builder.hpp"
#include "tests/unit/core/analysis/results.hpp"

namespace mpitap::test {
namespace {

/// "path calls total exclusive" for each region.
std::string tree_of(const Result& result) {
    std::string text;
    for (std::size_t index = 0; index < table_in(result, "regions").rows.size(); ++index) {
        const RowOf row = row_in(result, "regions", index);
        text += (index == 0 ? "" : ", ") + row.text("path");
        for (const char* key : {"calls", "total_ns", "exclusive_ns"}) {
            text += " " + std::to_string(row.whole(key));
        }
    }
    return text;
}

/// "+a" begins and "-a" ends a region, ten nanoseconds after the one before.
TraceBuilder annotated(const std::string& script) {
    TraceBuilder job(1);
    std::int64_t time = 0;
    for (std::size_t at = 0; at < script.size(); at += 3, time += 10) {
        const std::string name(1, script[at + 1]);
        script[at] == '+' ? job.rank(0).begin(time, name) : job.rank(0).end(time, name);
    }
    job.finalize(time, time);
    return job;
}

Result regions_in(const std::string& script) {
    return regions::regions_of(*annotated(script).build());
}

}  // namespace

TEST_CASE("regions have inclusive, exclusive and MPI time, without pauses and flushes") {
    TraceBuilder job(1);
    const RankBuilder rank = job.rank(0);
    rank.region(0, 1000, "step");
    rank.region(100, 400, "halo");
    rank.call(Call::Barrier, 150, 250);
    rank.call(Call::Comm_rank, 160, 170).nested();
    rank.polls(260, 360, 5, 30);
    job.rank(0, 1).call(Call::Barrier, 0, 2000);
    rank.call(Call::Barrier, 500, 520);
    rank.flush(600, 650);
    job.rank(0, 1).pause(700);
    job.rank(0, 1).resume(850);
    const Result result = regions::regions_of(*job.build());
    CHECK(tree_of(result) == "step 1 800 500, step/halo 1 300 300");
    CHECK(row_in(result, "regions").whole("mpi_ns") == 150);
    CHECK(row_in(result, "regions").whole("paused_ns") == 150);
    CHECK(row_in(result, "regions", 1).whole("mpi_ns") == 130);
    CHECK(row_in(result, "regions", 1).real("parent_share") == 0.375);

    const Result window = regions::regions_of(*job.build(), {{200, 750}, {}});
    CHECK(tree_of(window) == "step 1 450 250, step/halo 1 200 200");
    CHECK(!mentions(window.notices, "still open"));
    CHECK(tree_of(regions::regions_of(*timeline::narrowed_to_region(job.build(), "halo"))) ==
          "step/halo 1 300 300");
}

TEST_CASE("ranks may tie and have different trees") {
    TraceBuilder job(4);
    for (const std::int32_t rank : {3, 2, 1, 0}) {
        job.rank(rank).region(0, rank % 2 == 0 ? 100 : 300, "all");
    }
    job.rank(2).region(10, 30, "io");
    job.rank(3).region(400, 450, "io");
    const Result result = regions::regions_of(*job.build());
    CHECK(tree_of(result) == "all 4 800 780, all/io 1 20 20, io 1 50 50");
    const RowOf all = row_in(result, "regions");
    CHECK(std::tuple(all.whole("min_rank"), all.whole("max_rank"), all.whole("deviation_ns")) ==
          std::tuple(0, 1, 100));
    CHECK(row_in(result, "regions", 1).whole("ranks") == 1);
    CHECK(row_in(result, "regions", 1).whole("min_rank") == 2);
    CHECK(table_in(result, "rank_regions").rows.size() == 6);
    CHECK(row_in(result, "rank_regions", "path", "all/io").real("parent_share") == 0.2);
    CHECK(row_in(result, "region_statistics", "quantity", "exclusive_ns").whole("min_rank") == 2);
    CHECK(tree_of(regions::regions_of(*job.build(), {{}, RankList::parse("3")})) ==
          "all 1 300 300, io 1 50 50");
}

TEST_CASE("a window cuts counters in proportion, and leaves samples whole") {
    TraceBuilder job(1);
    job.rank(0).begin(0, "solve");
    job.rank(0).count(1000, "flops", 4000);
    job.rank(0).end(1000, "solve");
    job.rank(0).region(2000, 3000, "solve");
    const Selection selection{{GENERATE(0, 900), 1100}, {}};
    CHECK(row_in(regions::regions_of(*job.build(), selection), "rates").real("gflops_per_s") ==
          Approx(4));
    Result samples;
    regions::region_samples(*job.build(), selection,
                            [&](const Table& table) { samples.tables = {table}; });
    CHECK(samples.tables.at(0).rows.size() == 1);
    CHECK(row_in(samples, "samples").whole("time_ns") == 1000);
    CHECK(row_in(samples, "samples").real("flops") == 4000);
}

TEST_CASE("a region's path may have slashes around it, but no unknown name") {
    TraceBuilder job(1);
    job.rank(0).region(0, 100, "step");
    job.rank(0).region(10, 30, "I/O");
    CHECK(tree_of(regions::regions_of(*timeline::narrowed_to_region(job.build(), "/step/i/o/"))) ==
          "step/I/O 1 20 20");
    CHECK_THROWS_WITH(timeline::narrowed_to_region(job.build(), "stop/I/O"),
                      Catch::Contains("no region"));
}

TEST_CASE("counters give rates for each rank and for the job") {
    TraceBuilder job(2);
    for (const std::int32_t number : {0, 1}) {
        const RankBuilder rank = job.rank(number);
        rank.region(0, 1000, "step");
        rank.region(100, 200 + 100 * number, "kernel");
        rank.count(110, "flops", 100);
        rank.count(120, "flops", 300);
        rank.count(130, "Bytes", 1600);
        rank.count(140, "points", 50);
        rank.count(150, "retries", 1 + number);
        rank.count(160, "flops", std::nan(""));
        rank.count(2000, "stray", 1);
    }
    job.rank(0, 1).region(0, 900, "step");
    const Result result = regions::regions_of(*job.build());
    const RowOf kernel = row_in(result, "rates", "path", "step/kernel");
    CHECK(std::tuple(kernel.real("gflops_per_s"), kernel.real("gpoints_per_s"),
                     kernel.real("flops_per_byte")) == std::tuple(4, 0.5, 0.25));
    CHECK(row_in(result, "rates", "path", "step").real("gflops_per_s") == Approx(0.8));
    CHECK(row_in(result, "rank_regions", 1).real("gflops_per_s") == 4);
    CHECK(row_in(result, "rank_regions", 3).real("gflops_per_s") == 2);
    const RowOf retries = row_in(result, "counters", "counter", "retries");
    CHECK(std::tuple(retries.real("total"), retries.whole("max_rank")) == std::tuple(3, 1));
    CHECK(result.notices.size() == 2);
}

TEST_CASE("samples have a column for each parameter") {
    TraceBuilder job(1);
    job.rank(0).region(0, 100, "gemm");
    job.rank(0).parameter(10, "M", 1);
    job.rank(0).parameter(20, "M", 64);
    job.rank(0).parameter(30, "rank", 2);
    job.rank(0).region(200, 250, "gemm");
    job.rank(0).count(210, "flops", 9);
    Result result;
    regions::region_samples(*job.build(), {},
                            [&](const Table& table) { result.tables.push_back(table); });
    const RowOf first = row_in(result, "samples");
    CHECK(std::tuple(first.text("name"), first.whole("time_ns"), first.real("M"),
                     first.real("parameter_rank")) == std::tuple("gemm", 100, 64, 2));
    CHECK(first.unknown("flops"));
    CHECK(row_in(result, "samples", 1).unknown("M"));
    CHECK(row_in(result, "samples", 1).real("flops") == 9);
}

TEST_CASE("bad use is reported once and leaves the rest of the tree whole") {
    const auto [script, tree, notice] = GENERATE(table<std::string, std::string, std::string>({
        {"+a -x +b -b -x -a", "a 1 50 40, a/b 1 10 10", "'x' ended without a begin"},
        {"+a -x +b -b +a -x", "a 2 20 20, b 1 10 10", "'a' was ended by the name 'x'"},
        {"+a +b -a +c -c +a +b -a", "a 2 40 20, a/b 2 20 20, c 1 10 10",
         "'b' was still open when the region"},
        {"+c +a +b -a -b -c", "c 1 50 30, c/a 1 20 10, c/a/b 1 10 10",
         "'b' was still open when the region"},
        {"+a +b -b", "a 1 30 20, a/b 1 10 10", "'a' was still open when the trace"},
    }));
    const Result result = regions_in(script);
    CHECK(tree_of(result) == tree);
    CHECK(result.notices.size() == 1);
    CHECK(mentions(result.notices, notice));
}

TEST_CASE("a region open at a crash lasts as long as the call in it") {
    TraceBuilder job(2);
    job.rank(0).begin(0, "solve");
    job.rank(0).recv(100, never, 1);
    job.rank(1).call(Call::Abort, 500, never);
    const Result result = regions::regions_of(*job.build());
    CHECK(tree_of(result) == "solve 1 500 500");
    CHECK(row_in(result, "regions").whole("mpi_ns") == 400);
}

TEST_CASE("lost events are not bad use") {
    TraceBuilder job = annotated("+a +b +b -b -c -a");
    job.rank(0).info().gaps.push_back({0, 15, 18, 2});
    const Result result = regions::regions_of(*job.build());
    CHECK(tree_of(result) == "a 1 50 35, a/b 2 15 15");
    CHECK(result.notices.empty());
}

TEST_CASE("recursion past the limit counts as the deepest region") {
    std::string script;
    for (const char* step : {"+r ", "-r "}) {
        for (int level = 0; level < 100; ++level) {
            script += step;
        }
    }
    const Result result = regions_in(script + "+z -z");
    CHECK(table_in(result, "regions").rows.size() == timeline::deepest_region + 1);
    CHECK(row_in(result, "regions").whole("total_ns") == 1990);
    CHECK(row_in(result, "regions", timeline::deepest_region).text("path") == "z");
    CHECK(result.notices.size() == 1);
}

TEST_CASE("whatever the annotations, exclusive times add up to those of the outermost regions") {
    std::mt19937_64 random(2);
    for (int round = 0; round < 200; ++round) {
        std::string script;
        for (int step = 0; step < 30; ++step) {
            script += {random() % 2 == 0 ? '+' : '-', static_cast<char>('a' + random() % 4), ' '};
        }
        const Result result = regions_in(script);
        std::int64_t outermost = 0;
        std::int64_t exclusive = 0;
        std::int64_t calls = 0;
        for (std::size_t index = 0; index < table_in(result, "regions").rows.size(); ++index) {
            const RowOf row = row_in(result, "regions", index);
            outermost += row.text("path").size() == 1 ? row.whole("total_ns") : 0;
            exclusive += row.whole("exclusive_ns");
            calls += row.whole("calls");
        }
        INFO(script);
        REQUIRE(exclusive == outermost);
        REQUIRE(outermost <= 300);
        REQUIRE(calls == std::count(script.begin(), script.end(), '+'));
    }
}

}  // namespace mpitap::test
