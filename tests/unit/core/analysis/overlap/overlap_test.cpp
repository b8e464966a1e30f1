#include "core/analysis/overlap/overlap.hpp"

#include <catch2/catch.hpp>

#include "tests/support/trace_builder.hpp"
#include "tests/unit/core/analysis/cells.hpp"
#include "tests/unit/core/analysis/random_stencil.hpp"

using namespace mpitap;
using test::Lines;
using test::ms;
using test::table_of;

namespace {

constexpr std::int64_t large = 1 << 24;

Lines overlap_of(const TraceBuilder& job, const Selection& selection = {}) {
    return table_of<overlap::Overlap>(job, "overlap",
                                      {"site", "requests", "window_ns", "exposed_ns"}, selection);
}

/// Rank 0 posts a receive at 1 ms, works, and waits; rank 1 sends at `sent`.
TraceBuilder exchange(std::int64_t window, std::int64_t waited, std::int64_t sent = ms) {
    TraceBuilder job(2);
    job.init(0, 0);
    const Posted request = job.rank(0).irecv(ms - 100, ms, 1, large).at("a.c:1");
    job.rank(0).wait(ms + window, ms + window + waited, {request}).at("a.c:2");
    job.rank(1).send(sent, sent + 100, 0, large);
    job.finalize(200 * ms, 200 * ms);
    return job;
}

}  // namespace

TEST_CASE("the window leaves out other calls, flushes and the inside of polls") {
    TraceBuilder job(2);
    job.rank(1).send(150, 151, 0);
    const Posted request = job.rank(0).irecv(10, 15, 1).at("a.c:1");
    job.rank(0).call(Call::Comm_free, 20, 40);
    job.rank(0).call(Call::Comm_free, 25, 30).nested();
    job.rank(0).flush(50, 60);
    job.rank(0).polls(100, 200, 10, 30, {request});
    job.rank(0).wait(215, 222, {request});
    CHECK(overlap_of(job) == Lines{"a.c:1 1 140 42"});
    CHECK(table_of<overlap::Overlap>(job, "overlap_parts",
                                     {"posting_ns", "polling_ns", "completing_ns", "late_ns",
                                      "transfer_ns"}) == Lines{"5 30 7 15 27"});
}

TEST_CASE("a call is shared: its waiting by lateness, the rest by size, and nothing twice") {
    TraceBuilder job(3);
    job.rank(1).send(400, 401, 0, 0);
    job.rank(2).send(1, 2, 0, 8192);
    const Posted late = job.rank(0).irecv(10, 11, 1, 0).at("a.c:1");
    const Posted big = job.rank(0).irecv(20, 22, 2, 8192).at("a.c:2");
    job.rank(0).polls(30, 60, 3, 7, {late, big});
    job.rank(0).wait(100, 500, {late, big});
    CHECK(table_of<overlap::Overlap>(job, "overlap_parts",
                                     {"site", "polling_ns", "completing_ns", "late_ns"}) ==
          Lines{"a.c:1 3 325 303", "a.c:2 4 75 0"});
}

TEST_CASE("persistent and collective requests count at the line that made them") {
    TraceBuilder job(2);
    const Posted send = job.rank(0).isend(1, 2, 1).as(Call::Send_init).at("a.c:1");
    const Posted other = job.rank(0).isend(3, 4, proc_null).as(Call::Send_init).at("a.c:1");
    for (const std::int64_t time : {100, 200}) {
        job.rank(0).wait(time + 30, time + 34, job.rank(0).start(time, time + 10, {send, other}));
        job.rank(1).recv(time, time + 20, 0);
    }
    for (const std::int32_t rank : {0, 1}) {
        job.rank(rank).wait(
            350, 352, {job.rank(rank).collective(Call::Ibcast, 300, 301).root(0).at("a.c:2")});
    }
    CHECK(table_of<overlap::Overlap>(job, "overlap",
                                     {"site", "call", "requests", "window_ns", "exposed_ns"}) ==
          Lines{"a.c:1 MPI_Send_init 4 80 28", "a.c:2 MPI_Ibcast 2 98 6"});
    CHECK(overlap_of(job, {{290, never}, RankList::parse("1")}) == Lines{"a.c:2 1 49 3"});
}

TEST_CASE("each verdict has its saving, and only a real loss is a finding") {
    const auto verdict = [](const TraceBuilder& job) {
        return table_of<overlap::Overlap>(job, "overlap", {"verdict", "rank", "saving_ns"}).front();
    };
    const auto findings = [](const TraceBuilder& job) {
        return table_of<overlap::Overlap>(job, "overlap_findings", {"kind", "site"});
    };
    CHECK(verdict(exchange(50 * ms, 2000)) == "hidden - 0");
    CHECK(verdict(exchange(50, 20 * ms)) == "no_window 0 20000100");
    CHECK(verdict(exchange(50 * ms, 20 * ms)) == "no_progress 0 20000100");
    CHECK(verdict(exchange(50 * ms, 20 * ms, 70 * ms)) == "late_partner 1 19000000");
    CHECK(verdict(exchange(50, 20 * ms, 20 * ms)) == "late_partner 1 18999950");
    CHECK(findings(exchange(50, 20 * ms)) == Lines{"no_window a.c:1"});
    CHECK(findings(exchange(50 * ms, 20 * ms)) == Lines{"no_progress a.c:1"});
    CHECK(findings(exchange(50 * ms, 2000)).empty());
    CHECK(findings(exchange(50, 2 * ms)).empty());
}

TEST_CASE("coverage can be full when nothing was hidden") {
    CHECK(table_of<overlap::Overlap>(exchange(50 * ms, 20 * ms), "overlap_parts", {"coverage"}) ==
          Lines{"1.00"});
    CHECK(table_of<overlap::Overlap>(exchange(100, 300), "overlap_parts", {"coverage"}) ==
          Lines{"0.25"});
}

TEST_CASE("the trace's own transfers tighten the bounds on hidden time") {
    const auto bounds = [](const TraceBuilder& job) {
        return table_of<overlap::Overlap>(job, "overlap_parts", {"hidden_min_ns", "hidden_max_ns"})
            .front();
    };
    TraceBuilder job = exchange(50 * ms, 900);
    CHECK(bounds(job) == "0 50000000");
    for (std::int64_t time = 100 * ms; time < 150 * ms; time += 10 * ms) {
        job.rank(0).recv(time - 1, time + 4 * ms, 1, large);
        job.rank(1).send(time, time + 4 * ms, 0, large);
    }
    CHECK(bounds(job) == "1999000 8000000");
}

TEST_CASE("overlap says what it could not see") {
    TraceBuilder job(2);
    job.rank(1).info().present = false;
    job.rank(0).wait(10 * ms, 20 * ms, {job.rank(0).irecv(1, 2, 1, large).at("a.c:1")});
    const Posted spanning = job.rank(0).isend(21 * ms, 21 * ms, 1);
    job.rank(0).pause(22 * ms);
    job.rank(0).resume(23 * ms);
    job.rank(0).wait(24 * ms, 25 * ms, {spanning});
    job.rank(0).isend(26 * ms, 26 * ms, 1);
    CHECK(table_of<overlap::Overlap>(job, "overlap", {"site", "verdict"}) ==
          Lines{"a.c:1 unknown"});
    CHECK(analysis::result_of<overlap::Overlap>(*job.build()).notices ==
          Lines{"2 sends and 1 receive could not be matched: a partner was paused, not traced or "
                "in another job",
                "left out: 1 request that the trace does not show completed",
                "left out: 1 request that spanned a pause or lost events"});
}

TEST_CASE("overlap does not depend on slices or threads") {
    test::RandomStencil stencil(GENERATE(1, 2, 3, 4));
    const auto whole = stencil.job.build({});
    const auto cut = stencil.job.build(tiny_sizes(3 + stencil.below(30)));
    for (const Selection& selection :
         {Selection(), Selection{stencil.some_window(), {}},
          Selection{stencil.some_window(), RankList::parse("1-2"), "step"}}) {
        const std::vector<Cell> expected =
            test::cells_in(analysis::result_of<overlap::Overlap>(*whole, selection));
        for (const int threads : {1, 2}) {
            with_threads(threads, [&] {
                CHECK((test::cells_in(analysis::result_of<overlap::Overlap>(*cut, selection)) ==
                       expected));
            });
        }
    }
}

TEST_CASE("a window has the requests that it posts or completes") {
    test::RandomStencil stencil(GENERATE(1, 2, 3));
    const auto trace = stencil.job.build();
    for (int round = 0; round < 10; ++round) {
        const Window window = stencil.some_window();
        std::int64_t expected = 0;
        for (const auto& [rank, posting, completion, is_paused] : stencil.sends) {
            const bool is_selected = window.overlaps(posting) || window.overlaps(completion);
            expected += is_selected && !is_paused ? 1 : 0;
        }
        const Lines rows =
            test::lines_of(analysis::result_of<overlap::Overlap>(*trace, {window, {}}), "overlap",
                           {"site", "requests"});
        CHECK(std::count(rows.begin(), rows.end(), "h.c:2 " + std::to_string(expected)) ==
              (expected > 0 ? 1 : 0));
    }
}
