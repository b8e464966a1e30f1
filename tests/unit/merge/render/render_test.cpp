#include "merge/render/render.hpp"

#include <catch2/catch.hpp>
#include <cmath>
#include <random>

#include "core/support/error.hpp"
#include "core/support/text.hpp"
#include "core/support/units.hpp"
#include "merge/render/dump.hpp"
#include "merge/render/escape.hpp"
#include "merge/render/text_layout.hpp"
#include "tests/support/mpi_job.hpp"
#include "tests/support/trace_builder.hpp"

using namespace mpitap;
using namespace std::string_literals;
using Catch::Contains;
using test::lines_of;

namespace {

std::string random_bytes(std::mt19937_64& random) {
    std::string text(random() % 12, ' ');
    for (char& byte : text) {
        byte =
            random() % 2 == 0 ? static_cast<char>(1 + random() % 255) : "'\"\\$ ,\n!"[random() % 8];
    }
    return text;
}

std::string dumped(const TraceBuilder& job, const render::DumpRequest& request,
                   std::uint64_t slice = 3) {
    std::string text;
    render::dump(*job.build(tiny_sizes(slice)), request,
                 [&](std::string_view piece) { text += piece; });
    return text;
}

/// What the one event's JSON has after its times.
std::string details(const TraceBuilder& job, Call call) {
    render::DumpRequest request{render::DumpFormat::jsonl};
    request.calls.reset().set(static_cast<std::size_t>(call));
    const std::string line = dumped(job, request);
    const std::size_t after = line.find_first_of(",}", line.find("end_ns")) + 1;
    return line.substr(after, line.size() - std::min(line.size(), after + 2));
}

}  // namespace

TEST_CASE("numbers have three digits and roll over to the next unit") {
    CHECK(readable_duration(0) == "0 ns");
    CHECK(readable_duration(999) == "999 ns");
    CHECK(readable_duration(9'996) == "10.0 us");
    CHECK(readable_duration(999'600) == "1.00 ms");
    CHECK(readable_duration(-1.5e9) == "-1.50 s");
    CHECK(readable_duration(1800e9) == "30.0 min");
    CHECK(readable_bytes(1023) == "1023 B");
    CHECK(readable_bytes(1536) == "1.50 KiB");
    CHECK(readable_count(-123'456) == "-123,456");
    CHECK(readable_percent(1e-6) == "<0.1%");
    CHECK(readable_percent(1) == "100%");
    CHECK(counted(1024, "rank") == "1,024 ranks");
}

TEST_CASE("times are read as people type them") {
    CHECK(parse_duration("1.5s") == 1'500'000'000);
    CHECK(parse_duration(" 200 MS\r\n") == 200'000'000);
    CHECK(parse_duration("2") == 2'000'000'000);
    CHECK(parse_duration("3\u00b5s") == 3000);
    CHECK(parse_duration("864000000000001ns") == 864'000'000'000'001);
    for (const char* bad : {"", "s", "-1s", "1x", "nan", "inf", "1e30h", "1,5s"}) {
        CHECK_THROWS_AS(parse_duration(bad), Error);
    }
}

TEST_CASE("a shell gets back any quoted word") {
    std::mt19937_64 random(1);
    std::string script = "printf '%s\\0'";
    std::string expected;
    for (int round = 0; round < 500; ++round) {
        const std::string word = random_bytes(random);
        REQUIRE(printable(shell_quoted(word)) == shell_quoted(word));
        script += " " + shell_quoted(word);
        expected += word + '\0';
    }
    CHECK(test::run({{"bash", "-c", script}, {{"LC_ALL", "C"}}}).out == expected);
}

TEST_CASE("text shows one screen of 100 columns, and all on request") {
    Table table{
        "t", "Title", {{"site", "Site"}, {"x", ""}, {"time_ns", "Time", Unit::nanoseconds}}};
    table.rows.assign(20, {"main\033[2J" + std::string(200, 'x') + ".c:7", "hidden"s, 1500L});
    const test::Words screen = lines_of(render::render_text({&table, 1}, render::TextSize::screen));
    REQUIRE(screen.size() == 13);
    CHECK(screen[2].size() == render::screen_width);
    CHECK(screen[2].starts_with("  main\\x1b[2J"));
    CHECK(screen[2].ends_with("x.c:7  1.50 us"));
    CHECK(screen[12] == "  ... and 10 more (--all shows them)");
    const std::string all = render::render_text({&table, 1}, render::TextSize::all);
    CHECK(test::occurrences(all, std::string(200, 'x')) == 20);
    CHECK_THAT(all, !Contains("hidden"));
}

TEST_CASE("shortening and wrapping keep characters and words whole") {
    CHECK(render::shortened("\u00e9\u00e9\u00e9\u00e9\u00e9\u00e9\u00e9\u00e9\u00e9", 8) ==
          "\u00e9\u00e9...\u00e9\u00e9\u00e9");
    const std::string word(120, 'w');
    CHECK(render::wrapped("* ", "a " + word + " b") == "* a\n  " + word + "\n  b\n");
}

TEST_CASE("machine formats keep text as text and unknowns empty") {
    const Table table{"t",
                      "",
                      {{"a", ""}, {"b", ""}, {"c", ""}},
                      {{"=1+1"s, -5L, RankList::parse("0,2-3")}, {" @x\"y"s, double{NAN}, Cell()}}};
    CHECK(render::render_csv(table) == "a,b,c\n'=1+1,-5,\"0,2-3\"\n\"' @x\"\"y\",,\n");
    CHECK(render::render_json({&table, 1}) == R"({
  "t": [
    {"a": "=1+1", "b": -5, "c": [0,2,3]},
    {"a": " @x\"y", "b": null, "c": null}
  ]
}
)");
}

TEST_CASE("any bytes make valid JSON") {
    std::mt19937_64 random(2);
    for (int round = 0; round < 2000; ++round) {
        const std::string text = random_bytes(random);
        const test::Rows rows =
            test::parse_events("{\"call\":" + render::json_string(text) + "}\n");
        REQUIRE(rows.at(0)["call"] == render::valid_utf8(text));
    }
}

TEST_CASE("the three dump formats show the same events") {
    TraceBuilder job(2);
    const Posted posted =
        job.rank(1, 2).irecv(100, 110, any, 64).at("=a,\"b.c:9").arrives_from(0, 7);
    job.rank(1, 2).wait(200, 1'320, {posted});
    job.rank(0).recv(2'000'000'000, never, proc_null).tag(any);
    CHECK(
        dumped(job, {render::DumpFormat::jsonl}) ==
        R"({"rank":1,"thread":2,"call":"MPI_Irecv","start_ns":100,"end_ns":110,"site":"=a,\"b.c:9","comm":0,"peer":"any","tag":0,"request":1}
{"rank":1,"thread":2,"call":"MPI_Wait","start_ns":200,"end_ns":1320,"completed":[{"request":1,"peer":0,"tag":7,"received_bytes":64}]}
{"rank":0,"thread":0,"call":"MPI_Recv","start_ns":2000000000,"end_ns":null,"comm":0,"peer":"none","tag":"any"}
)");
    const test::Words text = lines_of(dumped(job, {render::DumpFormat::text}));
    CHECK(text.at(2) ==
          "   0.000000200          1.120     1.2  MPI_Wait             "
          "completed=[{request=1 peer=0 tag=7 received_bytes=64}]");
    CHECK(text.at(3).starts_with("   2.000000000      no return       0  MPI_Recv"));
    const test::Words csv = lines_of(dumped(job, {render::DumpFormat::csv}));
    CHECK(csv.at(1).starts_with(R"(1,2,MPI_Irecv,100,110,"'=a,""b.c:9",,,0,,,,,any,,0,)"));
    CHECK(csv.at(2).ends_with(
        R"(,"[{""request"":1,""peer"":0,""tag"":7,""received_bytes"":64}]",,,,)"));
    CHECK(test::occurrences(csv.at(3), ",") == test::occurrences(csv.at(0), ","));
}

TEST_CASE("each kind of call dumps its own keys") {
    TraceBuilder job(2);
    const RankBuilder rank = job.rank(0);
    const Posted send = rank.isend(0, 1, 1).as(Call::Send_init);
    const Posted started = rank.start(2, 3, {send}).at(0);
    const std::string request = std::to_string(started.request());
    rank.polls(4, 9, 5, 3, {started});
    rank.wait(10, never, {started});
    rank.call(Call::Testsome, 11, 12);
    rank.probe(12, 13, 1, 40);
    rank.sendrecv(13, 14, 1, 1, 16);
    rank.collective(Call::Reduce, 14, 15).root(1).op(Op::first_predefined).failed();
    rank.call(Call::Barrier_init, 15, 16).tag(3);
    rank.call(Call::Abort, 16, 17).tag(-1).nested();
    rank.count(17, "flops", 2.5);
    const std::uint32_t file = job.comm({0, 1});
    job.job().comms[file] = {CommKind::file, world_comm, {}, {}, "out.bin"};
    rank.call(Call::File_sync, 18, 19).on(file);
    const std::uint32_t named = job.comm({0, 1});
    job.job().comms[named].name = "rows";
    rank.call(Call::Comm_dup, 19, 20).on(named).with({.comm = named, .part = Part::created});
    rank.call(Call::Finalize, 20, 21).head().site = job.site("in.c:1", "", job.site("out.c:2"));

    CHECK(
        details(job, Call::Start) ==
        R"("started":[{"call":"MPI_Send_init","comm":0,"peer":1,"tag":0,"sent_bytes":8,"request":)" +
            request + "}]");
    CHECK(details(job, Call::Test) == R"("repeats":5,"inside_ns":3,"polled":[)" + request + "]");
    CHECK(details(job, Call::Wait) == R"("awaited":[)" + request + "]");
    CHECK(details(job, Call::Testsome) == R"("completed":[])");
    CHECK(details(job, Call::Probe) == R"("comm":0,"peer":1,"tag":0,"probed_bytes":40)");
    CHECK_THAT(details(job, Call::Sendrecv),
               Contains(R"("source":1,"receive_tag":0,"sent_bytes":16,"received_bytes":16)"));
    CHECK_THAT(details(job, Call::Reduce),
               Contains(R"("root":1,)") && Contains(R"("op":"MPI_SUM","error":"MPI_ERR_)"));
    CHECK_THAT(details(job, Call::Barrier_init), !Contains("tag"));
    CHECK(details(job, Call::Abort) == R"("comm":0,"code":-1,"nested":true)");
    CHECK(details(job, Call::counter) == R"("name":"flops","amount":2.5)");
    CHECK(details(job, Call::File_sync) == R"("comm":0,"file":"out.bin")");
    CHECK(details(job, Call::Comm_dup) == R"("comm":2,"comm_name":"rows","new_comm":2)");
    CHECK(details(job, Call::Finalize) == R"("site":"in.c:1","callers":["out.c:2"])");
}

TEST_CASE("a dump keeps its order across parallel pieces, and filters") {
    TraceBuilder job(3);
    for (int call = 0; call < 40'000; ++call) {
        job.rank(call % 3).send(10L * call, 10L * call + 5, 0);
    }
    std::string whole;
    with_threads(1, [&] { whole = dumped(job, {render::DumpFormat::csv}, 100'000); });
    CHECK((whole == dumped(job, {render::DumpFormat::csv}, 1000)));
    const test::Words lines = lines_of(whole);
    REQUIRE(lines.size() == 40'001);
    CHECK(lines.back().starts_with("0,0,MPI_Send,399990,"));
    const test::Rows rows = test::parse_events(
        dumped(job, {render::DumpFormat::jsonl, {{14, 70}, RankList::parse("1")}}, 1000));
    REQUIRE(rows.size() == 3);
    CHECK(rows.front().number("start_ns") == 10);
    CHECK(rows.back().number("start_ns") == 70);
}

TEST_CASE("a slice that does not fit in memory is dumped in the same order") {
    TraceBuilder job(5);
    std::mt19937_64 random(1);
    for (int call = 0; call < 20'000; ++call) {
        const auto start = static_cast<std::int64_t>(random() % 5000);
        job.rank(call % 5).call(Call::Comm_rank, start, start + call % 3);
    }
    engine::Sizes sizes = tiny_sizes(12'000);
    sizes.slice = 12'000;
    sizes.chunk = 2400;
    const auto trace = job.build(sizes);
    REQUIRE(trace->outline().chunks.size() > 2 * trace->outline().slices.size());
    const auto dumped_within = [&](std::size_t bytes) {
        std::string text;
        render::dump(*trace, {.most_held_bytes = bytes}, [&](auto piece) { text += piece; });
        return text;
    };
    CHECK(lines_of(dumped_within(0)).size() == 20'001);
    CHECK((dumped_within(0) == dumped_within(1U << 30U)));
}
