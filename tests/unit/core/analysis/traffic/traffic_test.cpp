#include "core/analysis/traffic/traffic.hpp"

#include <catch2/catch.hpp>
#include <random>

#include "core/analysis/compare/compare.hpp"
#include "core/analysis/profile/profiler.hpp"
#include "core/analysis/regions/regions.hpp"
#include "core/analysis/summary/summary.hpp"
#include "merge/render/render.hpp"
#include "tests/support/process.hpp"
#include "tests/support/trace_builder.hpp"
#include "tests/unit/core/analysis/random_stencil.hpp"
#include "tests/unit/core/analysis/results.hpp"

namespace mpitap::test {
namespace {

constexpr std::int64_t step_ns = 100'000;

/// Both ranks send twice to each other, as on a periodic line of two, and then compute.
void blocking_exchange(TraceBuilder& job, std::int64_t time, const std::string& site) {
    for (const std::int32_t rank : {0, 1}) {
        job.rank(rank).sendrecv(time, time + 100, 1 - rank, 1 - rank).at(site);
        job.rank(rank).sendrecv(time + 200, time + 300, 1 - rank, 1 - rank).at(site);
    }
}

void on_both(TraceBuilder& job, Call call, std::int64_t time, const std::string& site) {
    for (const std::int32_t rank : {0, 1}) {
        job.rank(rank).collective(call, time, time + 500).at(site);
    }
}

std::vector<traffic::Edge> grid_edges(const std::vector<std::int32_t>& sizes, bool periodic) {
    std::int32_t ranks = 1;
    for (const std::int32_t size : sizes) {
        ranks *= size;
    }
    std::vector<traffic::Edge> edges;
    std::int32_t stride = ranks;
    for (const std::int32_t size : sizes) {
        stride /= size;
        for (std::int32_t rank = 0; rank < ranks; ++rank) {
            if (rank / stride % size + 1 < size) {
                edges.emplace_back(rank, rank + stride);
            } else if (periodic) {
                edges.emplace_back(rank, rank - (size - 1) * stride);
            }
        }
    }
    return edges;
}

}  // namespace

TEST_CASE("the matrix and the histogram count what was sent") {
    TraceBuilder job(3);
    job.rank(0).send(10, 20, 1, 100);
    job.rank(0).send(30, 40, 1, 127);
    job.rank(0).send(50, 60, proc_null, 5);
    job.rank(0).wait(80, 90, {job.rank(0).isend(70, 75, 1, 6).cancelled()});
    job.rank(1).recv(100, 110, 0, 100);
    job.rank(1).recv(120, 130, 0, 127);
    job.rank(2).send(200, 210, 0, 0).tag(7).at("lost.c:3");
    job.finalize(300, 310);
    const Result result = traffic::traffic_of(*job.build());
    REQUIRE(table_in(result, "matrix").rows.size() == 2);
    const RowOf pair = row_in(result, "matrix");
    CHECK(std::tuple(pair.whole("from"), pair.whole("to"), pair.whole("messages"),
                     pair.whole("bytes")) == std::tuple(0, 1, 2, 227));
    const RowOf size = row_in(result, "sizes", 1);
    CHECK(std::tuple(size.whole("min_bytes"), size.whole("max_bytes"), size.whole("messages")) ==
          std::tuple(64, 127, 2));
    const RowOf lost = row_in(result, "unmatched");
    CHECK(std::tuple(lost.text("site"), lost.text("reason"), lost.whole("rank"),
                     lost.whole("tag")) == std::tuple("lost.c:3", "no partner", 2, 7));
    CHECK(row_in(result, "pattern").text("pattern") == "none");

    const Result late = traffic::traffic_of(*job.build(), {{25, 45}, RankList::parse("0")});
    CHECK(row_in(late, "matrix").whole("bytes") == 127);
    CHECK(row_in(late, "pattern").whole("unmatched_sends") == 0);
}

TEST_CASE("latency and bandwidth come from transfers that were waited for") {
    TraceBuilder job(3);
    job.host("far", {2});
    std::int64_t time = 0;
    const auto transfer = [&](std::int32_t to, std::int64_t bytes, std::int64_t takes,
                              std::int64_t posted = -5) {
        time += 10'000'000;
        job.rank(0).send(time, time + 1, to, bytes);
        job.rank(to).recv(time + posted, time + takes, 0, bytes);
    };
    for (const std::int64_t bytes : {0, 1000, 16'000, 100'000}) {
        for (const std::int64_t delay : {0, 0, 3'000'000}) {
            transfer(1, bytes, 500 + bytes / 4 + delay);
            transfer(2, bytes, 2000 + bytes + delay);
        }
        transfer(1, bytes, 10, 5);
    }
    const Result result = traffic::traffic_of(*job.build());
    const RowOf near = row_in(result, "fit");
    CHECK(std::tuple(near.whole("latency_ns"), near.whole("transfers")) == std::tuple(500, 12));
    CHECK(near.real("bytes_per_s") == Approx(4e9));
    CHECK(row_in(result, "fit", 1).whole("latency_ns") == 2000);
    CHECK(row_in(result, "fit", 1).real("bytes_per_s") == Approx(1e9));
    CHECK(row_in(result, "sizes", 1).whole("within_host_ns") == 750);
}

TEST_CASE("one size tells only latency or only bandwidth") {
    LatencyFit small;
    small.add(8, 300);
    CHECK((small.line()->has_latency && !small.line()->has_bandwidth));
    LatencyFit large;
    large.add(1 << 20, 300'000);
    CHECK((!large.line()->has_latency && large.line()->has_bandwidth));
    CHECK(!LatencyFit().line());
}

TEST_CASE("a step splits into update, compute, wait and remainder") {
    const bool persistent = GENERATE(false, true);
    TraceBuilder job(2);
    job.init(0, 10);
    for (const std::int32_t number : {0, 1}) {
        const RankBuilder rank = job.rank(number);
        const auto post = [&](std::int64_t time) -> RankBuilder::Requests {
            return {rank.irecv(time, time + 10, 1 - number).at("h.c:1"),
                    rank.isend(time + 10, time + 30, 1 - number, 64).at("h.c:2")};
        };
        RankBuilder::Requests made;
        if (persistent) {
            made = post(100);
            made = {made[0].as(Call::Recv_init), made[1].as(Call::Send_init)};
        }
        for (std::int64_t time = 1000; time <= 10'000; time += 1000) {
            const auto requests =
                persistent ? rank.start(time, time + 30, made, "h.c:3") : post(time);
            rank.polls(time + 100, time + 200, 4, 20, requests).at("h.c:4");
            rank.wait(time + 530, time + 600, requests).at("h.c:5");
            if (time % 2000 == 0) {
                rank.collective(Call::Allreduce, time + 700, time + 800).at("h.c:6");
            }
        }
        rank.collective(Call::Reduce, 11'000, 11'500).root(0).at("h.c:9");
    }
    job.finalize(20'000, 20'010);
    const Result result = traffic::traffic_of(*job.build());
    const RowOf pattern = row_in(result, "pattern");
    CHECK(std::tuple(pattern.text("pattern"), pattern.whole("steps"), pattern.whole("step_ns")) ==
          std::tuple("halo", 10, 1000));
    CHECK(std::tuple(pattern.real("reductions_per_step"),
                     pattern.whole("reductions_per_step_ns")) == std::tuple(0.5, 50));
    const RowOf rank = row_in(result, "steps", 1);
    CHECK(std::tuple(rank.whole("update_ns"), rank.whole("compute_ns"), rank.whole("wait_ns"),
                     rank.whole("remainder_ns"),
                     rank.whole("reductions_ns")) == std::tuple(300, 4800, 900, 3500, 500));
    CHECK(rank.real("compute_share") == Approx(0.48));
    CHECK(row_in(result, "exchanges").whole("bytes_each") == 64);
    CHECK(table_in(result, "reductions").rows.size() == 1);
    CHECK(row_in(traffic::traffic_of(*job.build(), {{2900, 7900}, {}}), "pattern").whole("steps") ==
          5);
}

TEST_CASE("steps are counted through blocking calls, rarer exchanges and set-up") {
    const bool warms_up = GENERATE(false, true);
    TraceBuilder job(2);
    job.init(0, 10);
    if (warms_up) {
        blocking_exchange(job, 1000, "always.c:1");
        on_both(job, Call::Barrier, 5000, "timer.c:1");
    }
    for (std::int64_t step = 1; step <= 40; ++step) {
        blocking_exchange(job, step * step_ns, step % 10 == 0 ? "rebuild.c:1" : "mostly.c:1");
        blocking_exchange(job, step * step_ns + step_ns / 2, "always.c:1");
    }
    on_both(job, Call::Allreduce, 2 * step_ns - 1000, "first_output.c:1");
    job.finalize(41 * step_ns, 42 * step_ns);
    const Result result = traffic::traffic_of(*job.build());
    CHECK(row_in(result, "pattern").whole("steps") == 40);
    CHECK(row_in(result, "pattern").whole("step_ns") == step_ns);
    CHECK(row_in(result, "exchanges", "site", "mostly.c:1").whole("times") == 36);
    CHECK(row_in(result, "exchanges", "site", "rebuild.c:1").whole("times") == 4);
}

TEST_CASE("costly output in every fourth step does not make four steps one") {
    TraceBuilder job(2);
    for (std::int64_t step = 0; step < 40; ++step) {
        const std::int64_t time = (step + step / 4 * 50) * step_ns;
        job.rank(0).sendrecv(time, time + 100, 1, 1).at("a.c:1");
        job.rank(1).sendrecv(time, time + 100, 0, 0).at("a.c:1");
    }
    CHECK(row_in(traffic::traffic_of(*job.build()), "pattern").whole("steps") == 40);
}

TEST_CASE("the overviews of 16,384 ranks with long names fit one screen") {
    constexpr std::int32_t side = 128;
    constexpr std::int64_t ms = 1'000'000;
    TraceBuilder job(side * side);
    job.init(0, ms);
    for (std::int32_t rank = 0; rank < side * side; ++rank) {
        const auto along = [&](std::int32_t by) { return rank / side * side + (rank + by) % side; };
        const auto across = [&](std::int32_t by) { return (rank + by * side) % (side * side); };
        for (std::int64_t time = 100 * ms; time <= 300 * ms; time += 100 * ms) {
            const RankBuilder own = job.rank(rank);
            own.region(time, time + 90 * ms, std::string(200, 'r'));
            own.sendrecv(time, time + 20 * ms, along(1), along(side - 1), 1 << 30)
                .at(std::string(200, 'x'));
            own.sendrecv(time + 20 * ms, time + 40 * ms + rank, across(1), across(side - 1))
                .at("y.c:1");
        }
    }
    job.finalize(400 * ms, 401 * ms);
    const auto trace = job.build({});
    const Result traffic = traffic::traffic_of(*trace);
    CHECK(row_in(traffic, "pattern").text("grid") == "128 x 128");
    const profile::Profile profile = profile::profile_of(*trace);
    const compare::ProfiledRun run{trace->job(), profile};
    const auto check_fits = [](const Result& result) {
        const std::string text = render::render_text(result.tables, render::TextSize::screen);
        INFO(text);
        const std::vector<std::string> lines = lines_of(text);
        CHECK(lines.size() <= 50);
        // A name that is longer than a line stays whole in a sentence, so that it can be copied.
        CHECK(std::all_of(lines.begin(), lines.end(), [](const std::string& line) {
            return line.size() <= 100 || occurrences(line, std::string(200, 'x')) == 1;
        }));
    };
    check_fits(traffic);
    check_fits(summary::summarize(*trace));
    check_fits(regions::regions_of(*trace));
    check_fits(compare::compare(run, run));
}

TEST_CASE("neighbourhood collectives are exchanges with the topology's neighbours") {
    TraceBuilder job(4);
    const std::uint32_t ring = job.comm({0, 1, 2, 3});
    for (std::int32_t number = 0; number < 4; ++number) {
        const Posted create = job.rank(number).call(Call::Cart_create, 0, 10).at("n.c:1");
        create.with({.comm = ring, .part = Part::created});
        for (const Part part : {Part::partner_in, Part::partner_out}) {
            create.with({.peer = (number + 1) % 4, .comm = ring, .part = part});
            create.with({.peer = (number + 3) % 4, .comm = ring, .part = part});
        }
        for (std::int64_t time = 100; time <= 700; time += 100) {
            job.rank(number)
                .collective(Call::Neighbor_alltoall, time, time + 25)
                .on(ring)
                .at("n.c:2");
        }
    }
    job.finalize(800, 810);
    const Result result = traffic::traffic_of(*job.build());
    CHECK(row_in(result, "pattern").text("about_pattern") == "halo exchange on a ring of 4 ranks");
    CHECK(row_in(result, "pattern").whole("steps") == 7);
    CHECK(row_in(result, "steps").real("wait_share") == 0.25);
    const Result late = traffic::traffic_of(*job.build(), {{390, never}, {}});
    CHECK(row_in(late, "pattern").text("grid") == "4");
    CHECK(late.notices.empty());
}

TEST_CASE("other patterns are not taken for halo exchanges") {
    const auto pattern_of = [](const std::function<std::int32_t(std::int32_t, std::int32_t)>&
                                   target) {
        TraceBuilder job(8);
        for (std::int32_t step = 0; step < 700; ++step) {
            for (std::int32_t rank = 0; rank < 8; ++rank) {
                job.rank(rank).send(step * 100L, step * 100L + 10, target(rank, step)).at("a.c:1");
            }
        }
        return row_in(traffic::traffic_of(*job.build(tiny_sizes(1000))), "pattern").text("pattern");
    };
    std::mt19937_64 random(3);
    CHECK(pattern_of([&](auto rank, auto) { return (rank + 1 + random() % 7) % 8; }) == "none");
    CHECK(pattern_of([](auto rank, auto) { return rank < 4 ? rank + 4 : proc_null; }) == "none");
    CHECK(pattern_of([](auto rank, auto step) { return rank == 0 ? 1 + step % 7 : 0; }) ==
          "master_workers");
    CHECK(pattern_of([](auto rank, auto) { return (rank + 1) % 8; }) == "halo");
}

TEST_CASE("traffic does not depend on slices or threads") {
    RandomStencil stencil(GENERATE(1, 2, 3, 4, 5, 6));
    const auto whole = stencil.job.build({});
    const auto cut = stencil.job.build(tiny_sizes(3 + stencil.below(30)));
    CHECK(row_in(traffic::traffic_of(*cut), "pattern").whole("steps") == RandomStencil::steps);
    for (const Selection& selection :
         {Selection(), Selection{stencil.some_window(), {}}, Selection{{}, {}, "step"},
          Selection{stencil.some_window(), RankList::parse("1-2")}}) {
        const std::vector<Cell> expected = cells_in(traffic::traffic_of(*whole, selection));
        for (const int threads : {1, 2}) {
            with_threads(threads, [&] {
                CHECK((cells_in(traffic::traffic_of(*cut, selection)) == expected));
            });
        }
    }
}

TEST_CASE("a window has the messages that it posts") {
    RandomStencil stencil(GENERATE(1, 2, 3));
    const auto trace = stencil.job.build();
    for (int round = 0; round < 10; ++round) {
        // Where only the exchange sends.
        const std::int64_t from = 8 * step_ns + stencil.below(8 * step_ns);
        const Window window{from, from + stencil.below(8 * step_ns)};
        const auto expected = std::count_if(
            stencil.sends.begin(), stencil.sends.end(),
            [&](const auto& send) { return send.rank != 0 && window.overlaps(send.posting); });
        const Result result = traffic::traffic_of(*trace, {window, RankList::parse("1-3")});
        CHECK(row_in(result, "pattern").whole("messages") == expected);
    }
}

TEST_CASE("the last step lasts to the window's end, and a pause is no part of a step") {
    TraceBuilder job(2);
    for (std::int64_t step = 0; step < 10; ++step) {
        blocking_exchange(job, step * step_ns, "a.c:1");
    }
    job.rank(1).pause(3 * step_ns + 1000);
    job.rank(1).resume(3 * step_ns + 9000);
    const Result result = traffic::traffic_of(*job.build(), {{2 * step_ns, 7 * step_ns - 1}, {}});
    CHECK(row_in(result, "steps", 0).whole("remainder_ns") == 5 * (step_ns - 200) - 1);
    CHECK(row_in(result, "steps", 1).whole("remainder_ns") == 5 * (step_ns - 200) - 8001);
}

TEST_CASE("a full matrix keeps the largest pairs, and says what it lacks") {
    constexpr std::int32_t ranks = 1536;
    std::array<traffic::Messages, 2> halves;
    traffic::Messages::Row row;
    for (std::int32_t peer = 0; peer < 2048; ++peer) {
        row[peer] = {1, 8};
    }
    for (std::int32_t rank = 0; rank < ranks; ++rank) {
        row[0].bytes = 100 + rank;
        halves[rank % 4 == 0 ? 0 : 1].add_row(rank, row);
    }
    traffic::Messages& messages = halves[0];
    messages.merge(halves[1]);
    messages.finish();
    CHECK(messages.pair_count() == ranks * 2048L);
    REQUIRE(messages.pairs().size() == traffic::Messages::most_pairs);
    CHECK(std::pair(messages.pairs().front().from, messages.pairs().front().to) ==
          std::pair(ranks - 1, 0));
    // After the large ones, 511 full rows of 2,047 and a part of the next.
    CHECK(std::pair(messages.pairs().back().from, messages.pairs().back().to) ==
          std::pair(511, 1023));
    CHECK(mentions(messages.notices(), "lacks 2,097,152 messages"));
}

TEST_CASE("the process grid follows from the partners") {
    using Sizes = std::vector<std::int32_t>;
    const bool periodic = GENERATE(false, true);
    const Sizes sizes = GENERATE(Sizes{7}, Sizes{2, 3}, Sizes{4, 4}, Sizes{5, 3}, Sizes{3, 2, 4},
                                 Sizes{2, 2, 2, 3});
    std::vector<traffic::Edge> edges = grid_edges(sizes, periodic);
    const auto grid = traffic::find_grid(edges);
    REQUIRE(grid);
    CHECK(grid->sizes == sizes);
    CHECK(grid->periodic.back() == periodic);
    CHECK(!grid->corners);
    edges.erase(edges.end() - 2);
    const auto broken = traffic::find_grid(edges);
    CHECK((!broken || broken->sizes != sizes));
}

}  // namespace mpitap::test
