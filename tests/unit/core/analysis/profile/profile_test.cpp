#include <catch2/catch.hpp>
#include <random>

#include "core/analysis/profile/profiler.hpp"
#include "core/analysis/summary/summary.hpp"
#include "core/support/error.hpp"
#include "tests/support/trace_builder.hpp"
#include "tests/unit/core/analysis/results.hpp"

namespace mpitap::test {
namespace {

using Parts = std::array<std::int64_t, 6>;

/// Elapsed, outside, MPI, flush, paused, lost.
Parts parts_of(const Trace& trace, const Selection& selection = {}, std::size_t rank = 0) {
    const profile::RankTime time = profile::profile_of(trace, selection).ranks.at(rank).time;
    return {time.elapsed_ns, time.outside_ns, time.mpi_ns,
            time.flush_ns,   time.paused_ns,  time.lost_ns};
}

Selection between(std::int64_t from, std::int64_t to) { return {{from, to}, {}}; }

TraceBuilder running(std::int32_t ranks) {
    TraceBuilder job(ranks);
    job.init(0, 100);
    job.finalize(1100, 1200);
    return job;
}

}  // namespace

TEST_CASE("cycles merge to what adding them one by one gives") {
    Cycles all;
    std::array<Cycles, 2> halves;
    for (const std::int64_t time : {2, 4, 4, 4, 5, 5, 7, 9}) {
        all.add(time);
        halves.at(time % 2).add(time);
    }
    halves[0].merge(halves[1]);
    for (const Cycles& cycles : {all, halves[0]}) {
        CHECK(std::tuple(cycles.count, cycles.total_ns, cycles.shortest_ns, cycles.longest_ns) ==
              std::tuple(8, 40, 2, 9));
        CHECK(cycles.mean_ns() == 5);
        CHECK(cycles.squared_deviations() == 32);
    }
}

TEST_CASE("the lowest rank holds an extreme on a tie, in any order of merging") {
    Spread late;
    late.add(5, 10);
    late.add(4, 30);
    Spread early;
    early.add(2, 30);
    early.add(1, 10);
    late.merge(early);
    CHECK(std::tuple(late.min_rank(), late.max_rank(), late.ranks()) == std::tuple(1, 2, 4));
    CHECK(std::tuple(late.total(), late.mean(), late.deviation()) == std::tuple(80, 20, 10));
}

TEST_CASE("the efficiency figures follow their definitions") {
    TraceBuilder job = running(2);
    job.rank(0).collective(Call::Allreduce, 500, 1100).at("a.c:1");
    job.rank(1).collective(Call::Allreduce, 900, 1100).at("a.c:1");
    const Result result = summary::summarize(*job.build());
    const RowOf figures = row_in(result, "job");
    CHECK(figures.whole("elapsed_ns") == 1000);
    CHECK(figures.real("load_balance") == Approx(600.0 / 800));
    CHECK(figures.real("communication_efficiency") == Approx(0.8));
    CHECK(figures.real("parallel_efficiency") == Approx(0.6));
    const RowOf site = row_in(result, "sites");
    CHECK(site.text("site") == "a.c:1");
    CHECK(std::tuple(site.whole("calls"), site.whole("total_ns"), site.whole("mean_ns"),
                     site.whole("deviation_ns")) == std::tuple(2, 800, 400, 200));
    CHECK(std::tuple(site.whole("min_rank"), site.whole("max_rank")) == std::tuple(1, 0));
    CHECK(site.real("share") == Approx(0.4));
    CHECK(row_in(result, "calls", "call", "MPI_Init").unknown("share"));
}

TEST_CASE("a rank's time divides into parts that add up") {
    TraceBuilder job = running(1);
    const RankBuilder rank = job.rank(0);
    SECTION("flushes and pauses are neither computation nor MPI") {
        rank.call(Call::Barrier, 200, 300);
        rank.flush(250, 270).nested();
        rank.flush(400, 430);
        rank.pause(500);
        rank.flush(600, 610);
        rank.resume(800);
        CHECK(parts_of(*job.build()) == Parts{1000, 570, 80, 60, 290, 0});
        CHECK(parts_of(*job.build(), between(260, 700)) == Parts{440, 170, 30, 50, 190, 0});
    }
    SECTION("a pause may last from before init to the end") {
        rank.pause(0);
        CHECK(parts_of(*job.build()) == Parts{1000, 0, 0, 0, 1000, 0});
        CHECK(row_in(summary::summarize(*job.build()), "job").unknown("load_balance"));
    }
    SECTION("interleaved runs of polls count their time inside") {
        rank.polls(200, 600, 50, 100).at("a.c:1");
        rank.polls(210, 610, 50, 120).as(Call::Iprobe).at("a.c:2");
        CHECK(parts_of(*job.build()) == Parts{1000, 780, 220, 0, 0, 0});
        const Result half = summary::summarize(*job.build(), between(0, 400));
        const RowOf tests = row_in(half, "calls", "call", "MPI_Test");
        CHECK(std::tuple(tests.whole("calls"), tests.whole("total_ns"), tests.whole("bytes")) ==
              std::tuple(25, 50, 0));
    }
    SECTION("nested calls count once") {
        rank.call(Call::Comm_free, 200, 500);
        rank.call(Call::Comm_delete_attr, 250, 450).nested();
        rank.call(Call::Barrier, 300, 350).nested();
        CHECK(parts_of(*job.build()) == Parts{1000, 700, 300, 0, 0, 0});
        const Result result = summary::summarize(*job.build());
        CHECK(row_in(result, "calls", "call", "MPI_Comm_free").whole("exclusive_ns") == 100);
        CHECK(row_in(result, "calls", "call", "MPI_Comm_delete_attr").whole("exclusive_ns") == 150);
    }
    SECTION("threads in MPI at once count once") {
        rank.call(Call::Barrier, 200, 600);
        job.rank(0, 1).call(Call::Barrier, 400, 700);
        job.rank(0, 2).polls(300, 650, 10, 300);
        job.rank(0, 3).recv(1000, never, 0);
        CHECK(parts_of(*job.build()) == Parts{1000, 400, 600, 0, 0, 0});
    }
    SECTION("lost events are not computation") {
        rank.info().gaps.push_back({0, 300, 450, 7});
        CHECK(parts_of(*job.build()) == Parts{1000, 850, 0, 0, 0, 150});
    }
}

TEST_CASE("the parts equal a count of single nanoseconds, on random threads") {
    std::mt19937_64 random(1);
    for (int round = 0; round < 100; ++round) {
        TraceBuilder job = running(1);
        std::vector<int> part_at(2000, 1);
        const auto mark = [&](std::int64_t from, std::int64_t to, int part) {
            const std::array<int, 5> strength{0, 0, 2, 3, 1};
            for (std::int64_t time = from; time < to; ++time) {
                part_at[time] =
                    strength.at(part) > strength.at(part_at[time]) ? part : part_at[time];
            }
        };
        for (std::uint32_t thread = 0; thread < 3; ++thread) {
            for (std::int64_t start = 100 + random() % 300, end = 0; start < 1100;
                 start = end + random() % 300) {
                end = start + random() % 150;
                const bool flushes = random() % 4 == 0;
                job.rank(0, thread).call(flushes ? Call::flush : Call::Barrier, start, end);
                mark(start, end, flushes ? 3 : 2);
            }
        }
        const std::int64_t pause = 100 + random() % 800;
        job.rank(0, 3).pause(pause);
        job.rank(0, 3).resume(pause + 150);
        mark(pause, pause + 150, 4);
        const std::int64_t from = random() % 500;
        const std::int64_t to = 600 + random() % 700;
        Parts expected{};
        for (std::int64_t time = std::max<std::int64_t>(from, 100);
             time < std::min<std::int64_t>(to, 1100); ++time) {
            ++expected[0];
            ++expected.at(part_at[time]);
        }
        REQUIRE(parts_of(*job.build(), between(from, to)) == expected);
    }
}

TEST_CASE("sessions span the elapsed time without MPI_Init") {
    TraceBuilder job(1);
    job.rank(0).call(Call::Session_init, 0, 100);
    job.rank(0).call(Call::Session_init, 200, 210);
    job.rank(0).call(Call::Session_finalize, 300, 320);
    job.rank(0).call(Call::Session_finalize, 500, 600);
    CHECK(parts_of(*job.build()) == Parts{400, 370, 30, 0, 0, 0});
}

TEST_CASE("a job that died counts up to its last signs of life") {
    TraceBuilder job(2);
    job.init(0, 100);
    job.rank(0).recv(300, never, 1);
    job.rank(1).call(Call::Abort, 700, never).tag(3);
    CHECK(parts_of(*job.build()) == Parts{600, 200, 400, 0, 0, 0});
    CHECK(parts_of(*job.build(), {}, 1) == Parts{600, 600, 0, 0, 0, 0});
    const Result result = summary::summarize(*job.build(), {}, "a.mpitap");
    CHECK(row_in(result, "job").text("state") == "aborted");
    CHECK(row_in(result, "findings").text("command") == "mpitap diagnose a.mpitap");
    CHECK(mentions(result.notices, "1 call never returned"));
}

TEST_CASE("ranks without calls on record stay out of the figures") {
    TraceBuilder job(3);
    job.rank(2).info().present = false;
    job.rank(1).info().selected = false;
    job.init(0, 100);
    job.rank(0).call(Call::Barrier, 100, 600);
    job.finalize(1100, 1200);
    const Result result = summary::summarize(*job.build());
    CHECK(row_in(result, "job").real("parallel_efficiency") == 0.5);
    CHECK(table_in(result, "ranks").rows.size() == 2);
    CHECK(row_in(result, "ranks", 1).unknown("outside_ns"));

    job.job().level = Level::regions;
    CHECK(row_in(summary::summarize(*job.build()), "job").unknown("parallel_efficiency"));
}

TEST_CASE("ranks that were paused for different times are not called uneven") {
    constexpr std::int64_t second = 1'000'000'000;
    TraceBuilder job(2);
    job.init(0, 0);
    job.rank(1).pause(second);
    job.rank(1).resume(9 * second);
    job.finalize(10 * second, 10 * second);
    const Result result = summary::summarize(*job.build(), {}, "trace");
    CHECK(row_in(result, "job").unknown("load_balance"));
    CHECK(table_in(result, "findings").rows.empty());
    CHECK(row_in(summary::summarize(*job.build(), between(0, second), "trace"), "job")
              .real("load_balance") == 1);
}

TEST_CASE("bytes belong to the call that posts them") {
    TraceBuilder job = running(2);
    const RankBuilder rank = job.rank(0);
    rank.probe(110, 120, 1, 500);
    const Posted receive = rank.irecv(130, 140, any, 500).arrives_from(1).at("a.c:1");
    const Posted dropped = rank.irecv(141, 142, 1, 9).cancelled().at("a.c:1");
    rank.wait(150, 160, {receive, dropped});
    rank.sendrecv(170, 180, proc_null, 1, 30);
    rank.send(190, 200, 1, 40).failed();
    const Posted in = rank.irecv(210, 220, 1, 7).as(Call::Recv_init);
    const Posted out = rank.send(230, 240, 1, 11).as(Call::Send_init);
    for (const std::int64_t time : {300, 400}) {
        rank.wait(time + 20, time + 30, rank.start(time, time + 10, {in, out}));
    }
    const Result result = summary::summarize(*job.build());
    const auto bytes = [&](const std::string& call) {
        const RowOf row = row_in(result, "calls", "call", "MPI_" + call);
        return std::to_string(row.whole("sent_bytes")) + "/" +
               std::to_string(row.whole("received_bytes"));
    };
    for (const char* call : {"Probe", "Waitall", "Send", "Startall"}) {
        CHECK(bytes(call) == "0/0");
    }
    CHECK(bytes("Irecv") == "0/500");
    CHECK(bytes("Sendrecv") == "0/30");
    CHECK(bytes("Recv_init") == "0/14");
    CHECK(bytes("Send_init") == "22/0");
    CHECK(row_in(result, "sites", "site", "a.c:1").whole("received_bytes") == 500);
}

TEST_CASE("each cause is found once, and a healthy run is told so") {
    constexpr std::int64_t ms = 1'000'000;
    TraceBuilder job(2);
    job.init(0, 0);
    job.finalize(1000 * ms, 1000 * ms);
    const auto repeat = [&](std::int64_t times, const auto& step) {
        for (std::int64_t time = 0; time < 1000 * ms; time += 1000 * ms / times) {
            step(time);
        }
    };
    const auto exchange = [&](std::int64_t start, std::int64_t time, std::int64_t bytes,
                              const std::string& site) {
        for (const std::int32_t rank : {0, 1}) {
            job.rank(rank).sendrecv(start, start + time, 1 - rank, 1 - rank, bytes).at(site);
        }
    };
    std::string expected;
    SECTION("healthy") {
        repeat(10, [&](std::int64_t time) { exchange(time, ms, 8, "a.c:1"); });
        CHECK(table_in(summary::summarize(*job.build()), "findings")
                  .when_empty.starts_with("This run is healthy"));
    }
    SECTION("nothing recorded is not healthy") {
        job.rank(0).pause(1);
        job.rank(1).pause(1);
        CHECK(
            table_in(summary::summarize(*job.build()), "findings").when_empty.starts_with("None"));
    }
    SECTION("a slow rank is not also told as imbalance") {
        repeat(10, [&](std::int64_t time) {
            job.rank(0).collective(Call::Allreduce, time + 10 * ms, time + 95 * ms).at("a.c:1");
            job.rank(1).collective(Call::Allreduce, time + 90 * ms, time + 95 * ms).at("a.c:1");
        });
        expected = "wait_at_all_to_all a.c:1 800;";
    }
    SECTION("imbalance whose waits cannot be matched") {
        job.rank(0).call(Call::Win_lock, 0, 800 * ms).at("a.c:1");
        expected = "load_imbalance a.c:1 400;";
    }
    SECTION("small messages and large ones, the costlier first") {
        repeat(2000, [&](std::int64_t time) {
            exchange(time, ms / 10, 8, "a.c:1");
            exchange(time + ms / 10, ms / 5, 1 << 20, "a.c:2");
        });
        expected = "data_volume a.c:2 400;small_messages a.c:1 200;";
    }
    SECTION("calls too slow for their size") {
        repeat(10, [&](std::int64_t time) {
            exchange(time, 30 * ms, 5000, "a.c:1");
            exchange(time + 30 * ms, 20 * ms, 5000, "a.c:2");
        });
        expected = "stall a.c:1 500;";
    }
    const Result result = summary::summarize(*job.build({}));
    std::string found;
    for (std::size_t index = 0; index < table_in(result, "findings").rows.size(); ++index) {
        const RowOf row = row_in(result, "findings", index);
        found += row.text("kind") + " " + row.text("site") + " " +
                 std::to_string(row.whole("saving_ns") / ms) + ";";
    }
    CHECK(found == expected);
}

TEST_CASE("a region narrows the profile to its own time") {
    TraceBuilder job = running(1);
    const RankBuilder rank = job.rank(0);
    rank.region(50, 300, "solve");
    rank.call(Call::Barrier, 200, 250);
    rank.call(Call::Barrier, 400, 480);
    rank.region(500, 900, "output");
    rank.region(600, 700, "solve");
    rank.call(Call::Barrier, 610, 630);
    const auto parts_in = [&](const std::string& region) {
        return parts_of(*job.build(), {{}, {}, region});
    };
    CHECK(parts_in("solve") == Parts{300, 230, 70, 0, 0, 0});
    CHECK(parts_in("output/solve") == Parts{100, 80, 20, 0, 0, 0});
    CHECK(parts_in(" OUTPUT") == Parts{400, 380, 20, 0, 0, 0});
    CHECK_THROWS_AS(parts_in("olve"), Error);
}

TEST_CASE("calls through a library group by their caller") {
    TraceBuilder job = running(1);
    job.rank(0).call(Call::Barrier, 100, 110).at("plain.c:1");
    CHECK_THROWS_AS(timeline::group_by_caller(*job.build(), 1), Error);
    for (const std::int64_t line : {1, 2}) {
        const std::uint32_t caller = job.site("main.c:" + std::to_string(line));
        job.rank(0).call(Call::Barrier, line * 200, line * 300).head().site =
            job.site("lib.c:9", "", caller);
    }
    CHECK(row_in(summary::summarize(*job.build()), "sites", "site", "lib.c:9").whole("total_ns") ==
          300);
    const auto trace = job.build();
    timeline::group_by_caller(*trace, 5);
    const Result grouped = summary::summarize(*trace);
    CHECK(row_in(grouped, "sites", "site", "main.c:2").whole("total_ns") == 200);
    CHECK(row_in(grouped, "sites", "site", "plain.c:1").whole("total_ns") == 10);
}

}  // namespace mpitap::test
