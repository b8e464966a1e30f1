#include "merge/viewer/report.hpp"

#include <catch2/catch.hpp>
#include <nlohmann/json.hpp>
#include <random>

#include "merge/viewer/detail.hpp"
#include "merge/viewer/overview.hpp"
#include "tests/support/events.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/trace_builder.hpp"
#include "tests/unit/merge/export/untidy_job.hpp"

using namespace mpitap;
using namespace mpitap::viewer;

namespace {

const std::string hostile = "</script><img src=x onerror=alert(1)><!--";

std::string page_of(const Trace& trace, const Selection& selection = {}) {
    return make_report(trace, {selection}).value().html;
}

nlohmann::json data_of(const std::string& page) {
    const std::size_t first = page.find('>', page.find(R"(id="data")")) + 1;
    return nlohmann::json::parse(page.substr(first, page.find('<', first) - first));
}

void in_browser(const std::string& scenario, const TraceBuilder& job) {
    const test::Scratch folder;
    test::write_file(folder / "page.html", page_of(*job.build(tiny_sizes(1000))));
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
    const auto trace = job.build(tiny_sizes(1000));
    const Axes axes(*trace, {});
    Finding finding;
    finding.moment_ns = 60'000'000;
    const Detail detail = read_detail(axes, choose_detail_windows(axes, {finding}, 2'000'000));
    std::size_t expected = 0;
    test::read_events(*trace, {}, [&](std::span<const Event> events) {
        for (const Event& event : events) {
            expected += detail.windows[0].has(0, {event->start, event->end}) ||
                        detail.windows[1].has(0, {event->start, event->end});
        }
    });
    CHECK(detail.windows[1].has(0, {60'000'000, 60'000'000}));
    CHECK(detail.marks.calls.size() == expected);
    CHECK(expected > 60'000);
    CHECK(expected < 73'000);
    CHECK(detail.marks.messages.size() >= expected / 2 - 4);  // less the inits and the cut pairs
    CHECK(std::all_of(
        detail.marks.messages.begin(), detail.marks.messages.end(),
        [](const MessageMark& message) { return message.to_ns - message.from_ns == 200; }));
}

TEST_CASE("a region that reaches past the last detail window keeps its own end") {
    TraceBuilder job(2);
    job.rank(1).region(1'000'000, 80'000'000, "step");
    add_long_exchange(job);
    const auto trace = job.build(tiny_sizes(1000));
    const Axes axes(*trace, {});
    const Detail detail = read_detail(axes, {{{2'000'000, 3'000'000}, 0, 1}});
    REQUIRE(detail.marks.regions.size() == 1);
    CHECK(detail.marks.regions[0].to_ns == 80'000'000);
    CHECK(detail.marks.regions[0].ended);
}

TEST_CASE("a detail window has the true ends of requests and messages that leave it") {
    TraceBuilder job(3);
    const Posted early = job.rank(0).irecv(100, 110, 1);
    job.rank(0).send(120, 130, 2);
    for (std::int64_t time = 200; time < 900; time += 10) {
        job.rank(0).call(Call::Comm_rank, time, time + 1);
    }
    job.rank(1).send(900, 910, 0);
    job.rank(0).wait(920, 930, {early});
    job.rank(2).wait(960, 970, {job.rank(2).irecv(800, 810, 0)});
    const auto trace = job.build();
    const Axes axes(*trace, {});
    const Marks marks = read_detail(axes, {{{90, 150}, 0, 0}}).marks;
    REQUIRE((marks.requests.size() == 1 && marks.messages.size() == 1));
    CHECK(marks.requests[0].to_ns == 930);
    CHECK(marks.messages[0].order() == MessageMark{120, 970, 0, 2}.order());
}

TEST_CASE("a cap keeps the same marks in whichever order they come, and tells of the others") {
    std::vector<MessageMark> marks(100);
    for (std::int64_t time = 0; time < 100; ++time) {
        marks[time].from_ns = time;
    }
    std::shuffle(marks.begin(), marks.end(), std::mt19937_64(1));
    std::array<FirstMarks<MessageMark, 10>, 2> halves;
    for (std::size_t place = 0; place < marks.size(); ++place) {
        halves[place % 2].add(marks[place]);
        CHECK(halves[place % 2].has_all() == (place < 20));
    }
    halves[0].merge(halves[1]);
    REQUIRE(halves[0].sorted().size() == 10);
    CHECK(halves[0].sorted().back().from_ns == 9);
}

TEST_CASE("the overview's bins hold the time of the calls, waits and blanks in the detail") {
    TraceBuilder job(3);
    test::add_untidy_calls(job, GENERATE(1, 2, 3));
    const auto trace = job.build();
    const Axes axes(*trace, {GENERATE(Window{0, 3450}, Window{1000, 1300}), std::nullopt});
    Overview overview(axes);
    analysis::analyse(*trace, axes.scope, overview);
    timeline::Occupancy::Bin kept;
    for (std::uint32_t bin = 0; bin < overview.occupancy().bins(); ++bin) {
        for (std::uint32_t lane = 0; lane < axes.lanes.size(); ++lane) {
            kept.add(overview.occupancy().at(bin, lane));
        }
    }
    const Marks marks = read_detail(axes, {{axes.window, 0, axes.lanes.size() - 1}}).marks;
    timeline::Occupancy::Bin drawn;
    const auto time_of = [&](index::Category category) -> std::int64_t& {
        return drawn.time_ns[static_cast<std::size_t>(category)];
    };
    for (const CallMark& mark : marks.calls) {
        const std::int64_t waited_ns =
            timeline::waited_within(mark.call, mark.awaited, axes.window);
        time_of(mark.call.returned ? timeline::category_of(mark.call.call)
                                   : index::Category::unreturned) +=
            mark.call.inside_within(axes.window) - waited_ns;
        time_of(index::Category::waiting) += waited_ns;
    }
    for (const BlankMark& blank : marks.blanks) {
        time_of(index::Category::unrecorded) += blank.window.length_ns();
    }
    CHECK(time_of(index::Category::completion) > 0);
    CHECK(kept.time_ns == drawn.time_ns);
}

TEST_CASE("a call that never returned is as long on the timeline as in the page's summary") {
    TraceBuilder job(2);
    job.init(0, 10);
    job.rank(0).collective(Call::Bcast, 1000, never).root(1);
    job.rank(1).call(Call::Comm_rank, 5'000'990, 5'001'000);
    const nlohmann::json data =
        data_of(page_of(*job.build(), {{500, never}, RankList::parse("0")}));
    CHECK(data["detail"]["calls"].at(0).at(2) == 5'000'000);
    const auto calls = std::find_if(data["summary"].begin(), data["summary"].end(),
                                    [](const auto& table) { return table["key"] == "calls"; });
    REQUIRE(calls != data["summary"].end());
    CHECK_THAT((*calls)["rows"].at(0).dump(), Catch::Contains(R"(["5.00 ms",5000000])"));
}

TEST_CASE("the page does not depend on the threads, nor its timeline on where slices are cut") {
    TraceBuilder job(3);
    const int seed = GENERATE(range(0, 6));
    seed == 0 ? add_long_exchange(job) : test::add_untidy_calls(job, seed);
    const auto whole = job.build({});
    const auto cut = job.build(tiny_sizes(seed == 0 ? 1000 : 2 + seed));
    for (const Selection& selection :
         {Selection(), Selection{{900, 1400}, RankList::parse("0,2")}}) {
        std::string alone;
        with_threads(1, [&] { alone = page_of(*cut, selection); });
        CHECK((alone == page_of(*cut, selection)));
        const nlohmann::json one = data_of(alone);
        const nlohmann::json other = data_of(page_of(*whole, selection));
        for (const char* key : {"work", "detailWindows", "detail", "overview", "strings"}) {
            CAPTURE(key);
            CHECK((one.at(key) == other.at(key)));
        }
    }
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
