#include "core/analysis/regions/regions.hpp"

#include <catch2/catch.hpp>
#include <cmath>
#include <map>
#include <random>

#include "core/analysis/regions/counter_sum.hpp"
#include "merge/render/render.hpp"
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

Result samples_of(const Trace& trace, const Selection& selection = {}) {
    Result result;
    result.notices = regions::region_samples(trace, selection, [&](const Table& table) -> Sequel {
        return [&, table] {
            if (result.tables.empty()) {
                result.tables.push_back(table);
            } else {
                auto& rows = result.tables[0].rows;
                rows.insert(rows.end(), table.rows.begin(), table.rows.end());
            }
        };
    });
    return result;
}

/// Two threads on each of three ranks, with all that a region's time depends on. With `misuse`,
/// ends have any name. Rank 0 ends in a call that never returns.
TraceBuilder random_job(std::mt19937_64& random, bool misuse) {
    TraceBuilder job(3);
    for (std::uint32_t stream = 0; stream < 6; ++stream) {
        const RankBuilder rank = job.rank(static_cast<std::int32_t>(stream / 2), stream % 2);
        std::vector<std::string> open;
        bool paused = false;
        for (std::int64_t now = 0; now < 1000; now += static_cast<std::int64_t>(random() % 9)) {
            const std::string name(1, static_cast<char>('a' + random() % 3));
            const std::int64_t start = now;
            const std::int64_t length = 1 + static_cast<std::int64_t>(random() % 60);
            const std::uint64_t choice = random() % 10;
            const bool is_alone = stream == 4;  // so its pauses cut no call of another thread
            if (choice < 2 && open.size() < 4) {
                rank.begin(now, open.emplace_back(name));
            } else if (choice < 4 && !open.empty()) {
                rank.end(now, misuse ? name : open.back());
                open.pop_back();
            } else if (choice == 4) {
                rank.count(now, "flops", std::ldexp(0.1, static_cast<int>(length)));
            } else if (choice == 5 && is_alone) {
                paused = !paused;
                paused ? rank.pause(now) : rank.resume(now);
            } else if (paused || stream == 5) {
                now += length;
            } else if (choice == 6) {
                rank.flush(start, now += length);
            } else if (choice == 7) {
                rank.polls(start, now += length, 7, length / 3);
            } else {
                rank.call(Call::Comm_rank, start, now += length);
            }
        }
    }
    job.rank(0).recv(1100, never, 1);
    job.rank(1).call(Call::Comm_rank, 1150, 1200);
    return job;
}

std::string text_of(const Result& result) {
    std::string text = render::render_json(result.tables);
    for (const std::string& notice : result.notices) {
        text += notice;
    }
    return text;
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
    CHECK(tree_of(regions::regions_of(*job.build(), {{}, {}, "halo"})) == "step/halo 1 300 300");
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
    const Result samples = samples_of(*job.build(), selection);
    CHECK(samples.tables.at(0).rows.size() == 1);
    CHECK(row_in(samples, "samples").whole("time_ns") == 1000);
    CHECK(row_in(samples, "samples").real("flops") == 4000);
}

TEST_CASE("a region's path may have slashes around it, but no unknown name") {
    TraceBuilder job(1);
    job.rank(0).region(0, 100, "step");
    job.rank(0).region(10, 30, "I/O");
    CHECK(tree_of(regions::regions_of(*job.build(), {{}, {}, "/step/i/o/"})) == "step/I/O 1 20 20");
    CHECK_THROWS_WITH(regions::regions_of(*job.build(), {{}, {}, "stop/I/O"}),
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
    const Result result = samples_of(*job.build());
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
    CHECK(table_in(result, "regions").rows.size() == index::deepest_region + 1);
    CHECK(row_in(result, "regions").whole("total_ns") == 1990);
    CHECK(row_in(result, "regions", index::deepest_region).text("path") == "z");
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

TEST_CASE("regions and samples depend neither on the slices nor on the threads") {
    std::mt19937_64 random(3);
    for (int round = 0; round < 20; ++round) {
        const TraceBuilder job = random_job(random, round % 2 == 0);
        const auto from_ns = static_cast<std::int64_t>(random() % 1200);
        const Window window{from_ns, from_ns + static_cast<std::int64_t>(random() % 300)};
        const auto answers = [&](const engine::Sizes& sizes, int threads) {
            std::string text;
            with_threads(threads, [&] {
                const auto trace = job.build(sizes);
                for (const Selection& selection :
                     {Selection(), {window, {}}, {window, RankList::parse("0,2"), "b"}}) {
                    text += text_of(regions::regions_of(*trace, selection)) +
                            text_of(samples_of(*trace, selection));
                }
            });
            return text;
        };
        CAPTURE(round);
        const std::string uncut = answers({}, 1);
        REQUIRE(answers(tiny_sizes(5), 2) == uncut);
        REQUIRE(answers(tiny_sizes(40), 1) == uncut);
    }
}

TEST_CASE("the regions of adjoining windows add up to those of the whole trace") {
    std::mt19937_64 random(4);
    for (int round = 0; round < 20; ++round) {
        const auto trace = random_job(random, false).build(tiny_sizes(20));
        const auto add = [&](Window window, std::map<std::string, std::int64_t>& sums) {
            const Result result = regions::regions_of(*trace, {window, {}});
            for (std::size_t at = 0; at < table_in(result, "rank_regions").rows.size(); ++at) {
                const RowOf row = row_in(result, "rank_regions", at);
                for (const char* key : {"total_ns", "exclusive_ns", "mpi_ns", "paused_ns"}) {
                    sums[std::to_string(row.whole("rank")) + row.text("path") + key] +=
                        row.whole(key);
                }
            }
        };
        const auto first = static_cast<std::int64_t>(random() % 1200);
        const auto second = first + static_cast<std::int64_t>(random() % 100);
        std::map<std::string, std::int64_t> whole;
        std::map<std::string, std::int64_t> parts;
        add({}, whole);
        for (const Window window : {Window{0, first}, {first, second}, {second, never}}) {
            add(window, parts);
        }
        CAPTURE(round, first, second);
        REQUIRE(!whole.empty());
        REQUIRE(parts == whole);
    }
}

TEST_CASE("a counter's sum is exact for ordinary values, and the same in any order") {
    const auto sum_of = [](const std::vector<double>& values, std::size_t split) {
        std::array<regions::CounterSum, 2> halves;
        for (std::size_t at = 0; at < values.size(); ++at) {
            halves[at < split ? 0 : 1].add(values[at]);
        }
        halves[0].merge(halves[1]);
        return static_cast<double>(halves[0].value());
    };
    CHECK(sum_of({1e20, 3, -1e20, 0, 0.5}, 2) == 3.5);
    CHECK(sum_of({5e-324, 5e-324}, 1) == 1e-323);
    CHECK(sum_of({1.7e308, 1.7e308, -1.7e308}, 1) == 1.7e308);

    std::mt19937_64 random(5);
    std::vector<double> values;
    values.reserve(300);
    for (int count = 0; count < 100; ++count) {
        const double value = std::ldexp(0.7, static_cast<int>(random() % 400) - 200);
        values.insert(values.end(), {value, -value, value / 1e30});
    }
    const double sum = sum_of(values, 0);
    for (int round = 0; round < 20; ++round) {
        std::shuffle(values.begin(), values.end(), random);
        REQUIRE(sum_of(values, random() % values.size()) == sum);
    }
}

}  // namespace mpitap::test
