#include "merge/viewer/report.hpp"

#include <catch2/catch.hpp>
#include <random>

#include "merge/viewer/detail.hpp"
#include "merge/viewer/overview.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/trace_builder.hpp"

using namespace mpitap;
using namespace mpitap::viewer;

namespace {

const std::string hostile = "</script><img src=x onerror=alert(1)><!--";

void in_browser(const std::string& scenario, const TraceBuilder& job) {
    const test::Scratch folder;
    test::write_file(folder / "page.html", make_report(*job.build(1000), {}).html);
    const test::Outcome outcome =
        test::run({{"/usr/bin/python3", test::source_path("tests/unit/merge/viewer/in_browser.py"),
                    scenario, folder / "page.html"}});
    INFO(outcome.err);
    CHECK(outcome.status == 0);
}

/// 70,000 messages, of which one takes long to send and one comes very late.
void add_long_exchange(TraceBuilder& job) {
    job.init(0, 1000);
    std::int64_t time = 1000;
    for (int step = 0; step < 70'000; ++step, time += 1000) {
        const std::int64_t delay = time == 60'000'000 ? 30'000'000 : 0;
        const std::int64_t slowness = step == 5000 ? 90'000 : 0;
        job.rank(0)
            .send(time + delay, time + delay + 100 + slowness, 1)
            .at(slowness > 0 ? "outlier.c:1" : "usual.c:1");
        job.rank(1).recv(time, time + delay + 200, 0).at("usual.c:2");
        time += delay + slowness;
    }
    job.finalize(time, time + 1000);
}

}  // namespace

TEST_CASE("in a browser, zoom and hover find the right call, and names stay text") {
    TraceBuilder job(2);
    job.job().command = {hostile};
    job.init(0, 1000);
    job.rank(0).region(2000, 950'000, hostile);
    job.rank(0).send(900'000, 900'100, 1, 64).at("first.c:1");
    job.rank(0).send(900'300, 900'400, 1, 64).at("second.c:2");
    job.rank(1).recv(100'000, 900'200, 0, 64).at(hostile + ":7");
    job.rank(1).recv(900'500, 900'600, 0, 64);
    job.finalize(1'000'000, 1'001'000);
    in_browser("small", job);
}

TEST_CASE("in a browser, a summary says so, keeps an outlier and leads to a finding's detail") {
    TraceBuilder job(2);
    add_long_exchange(job);
    in_browser("large", job);
}

TEST_CASE("in a browser, a deadlock has its diagnosis and its open calls") {
    TraceBuilder job(2);
    job.init(0, 1000);
    job.rank(0).recv(5000, never, 1).at("stuck.c:3");
    job.rank(1).recv(6000, never, 0).at("stuck.c:3");
    in_browser("dead", job);
}

TEST_CASE(
    "a detail window holds every call around its moment, with the right partners, within a "
    "budget") {
    TraceBuilder job(2);
    add_long_exchange(job);
    const auto trace = job.build(1000);
    const Selection all;
    const Axes axes(trace->job(), all);
    Finding finding;
    finding.moment_ns = 60'000'000;
    const Detail detail(*trace, axes,
                        choose_detail_windows(*trace, axes, 140'000, {finding}, 2'000'000));
    std::size_t expected = 0;
    trace->read({}, [&](std::span<const Event> events) {
        for (const Event& event : events) {
            expected += detail.detail_windows()[0].has(0, event->start, event->end) ||
                        detail.detail_windows()[1].has(0, event->start, event->end);
        }
    });
    CHECK(detail.detail_windows()[1].has(0, 60'000'000, 60'000'000));
    CHECK(detail.marks().calls.size() == expected);
    CHECK(expected < 73'000);
    CHECK(detail.marks().messages.size() >= expected / 2 - 4);  // less the inits and the cut pairs
    CHECK(std::all_of(
        detail.marks().messages.begin(), detail.marks().messages.end(),
        [](const MessageMark& message) { return message.to_ns - message.from_ns == 200; }));
}

TEST_CASE("a region that reaches past the last detail window keeps its own end") {
    TraceBuilder job(2);
    job.rank(1).region(1'000'000, 80'000'000, "step");
    add_long_exchange(job);
    const auto trace = job.build(1000);
    const Selection all;
    const Axes axes(trace->job(), all);
    const Detail detail(*trace, axes, {{{2'000'000, 3'000'000}, 0, 1}});
    REQUIRE(detail.marks().regions.size() == 1);
    CHECK(detail.marks().regions[0].instance.end_ns == 80'000'000);
    CHECK(detail.marks().regions[0].instance.ended);
}

TEST_CASE("bins keep all the time that they are given") {
    TraceBuilder job(1);
    job.finalize(999'000, 1'000'000);
    const auto trace = job.build();
    const Selection all;
    Bins bins(Axes(trace->job(), all));
    std::mt19937_64 random(3);
    double given = 0;
    for (int round = 0; round < 1000; ++round) {
        const auto from = static_cast<std::int64_t>(random() % 900'000);
        const auto length = static_cast<std::int64_t>(random() % (round % 10 == 0 ? 100'000 : 100));
        bins.add({0, from, from + length, length / 2, Category::collective});
        given += static_cast<double>(length >> 1);
    }
    double kept = 0;
    for (std::uint32_t bin = 0; bin < bins.count(); ++bin) {
        kept +=
            bins.share(bin, 0, static_cast<std::size_t>(Category::collective)) * 1e6 / bins.count();
    }
    CHECK(kept == Approx(given));
}

TEST_CASE("lanes stay within their limit for any number of ranks and threads") {
    const auto [ranks, threads] =
        GENERATE(std::pair(3, 5000U), std::pair(5000, 3U), std::pair(100'000, 2U));
    Job job;
    job.ranks.resize(ranks);
    for (RankInfo& rank : job.ranks) {
        rank.threads = threads;
    }
    const Lanes lanes(job, {});
    CHECK(lanes.size() <= Lanes::most);
    CHECK(lanes.of(ranks - 1, threads - 1) == lanes.size() - 1);
    std::uint64_t all_threads = 0;
    for (const Lanes::Lane& lane : lanes.all()) {
        all_threads += lane.threads;
    }
    CHECK(all_threads == std::uint64_t{threads} * ranks);
}
