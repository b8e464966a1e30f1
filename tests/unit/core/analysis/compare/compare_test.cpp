#include "core/analysis/compare/compare.hpp"

#include <catch2/catch.hpp>

#include "core/analysis/profile/profiler.hpp"
#include "tests/support/trace_builder.hpp"
#include "tests/unit/core/analysis/results.hpp"

namespace mpitap::test {
namespace {

struct Line {
    std::string location;
    std::string function;
    int calls = 1;
    std::int64_t bytes = 8;
    std::int64_t time_ns = 10;
};

std::unique_ptr<Trace> run(std::int32_t ranks, std::int64_t elapsed_ns,
                           const std::vector<Line>& lines) {
    TraceBuilder job(ranks);
    job.init(0, 0);
    for (std::int32_t rank = 0; rank < ranks; ++rank) {
        std::int64_t time = 0;
        for (const Line& line : lines) {
            job.site(line.location, line.function);
            for (int call = 0; call < line.calls; ++call, time += line.time_ns) {
                job.rank(rank)
                    .collective(Call::Allreduce, time, time + line.time_ns, line.bytes)
                    .at(line.location);
            }
        }
    }
    job.finalize(elapsed_ns, elapsed_ns);
    return job.build();
}

Result compared(const std::unique_ptr<Trace>& a, const std::unique_ptr<Trace>& b) {
    return compare::compare({a->job(), profile::profile_of(*a)},
                            {b->job(), profile::profile_of(*b)});
}

}  // namespace

TEST_CASE("runs of different widths compare by their mean rank") {
    const Result result = compared(run(2, 1000, {{"a.c:1", "f", 2, 8, 50}}),
                                   run(8, 500, {{"a.c:1", "f", 2, 8, 125}}));
    const RowOf verdict = row_in(result, "verdict");
    CHECK(std::tuple(verdict.real("speedup"), verdict.real("strong_scaling")) ==
          std::tuple(2, 0.5));
    CHECK(verdict.text("sentence").starts_with("B is faster"));
    const RowOf call = row_in(result, "calls");
    CHECK(std::tuple(call.whole("a_ns"), call.whole("b_ns"), call.whole("change_ns"),
                     call.whole("b_calls")) == std::tuple(100, 250, 150, 2));
    CHECK(row_in(result, "efficiency").real("change") == Approx(-0.4));
    CHECK(row_in(result, "times", "figure", "total_outside").whole("change_ns") == 200);
}

TEST_CASE("a run that died early is not called faster") {
    TraceBuilder died(2);
    died.init(0, 0);
    died.rank(0).send(10, 20, 1);
    const Result result = compared(run(2, 1000, {{"a.c:1", "f"}}), died.build());
    CHECK(row_in(result, "verdict").text("sentence").starts_with("B did not finish"));
}

TEST_CASE("sites are paired after their lines have moved") {
    const Result result = compared(run(2, 1000,
                                       {{"old/a.c:10", "f", 1},
                                        {"old/a.c:20", "f", 2},
                                        {"old/a.c:30", "f", 3},
                                        {"old/a.c:50", "g", 4},
                                        {"old/a.c:60", "h", 5},
                                        {"old/a.c:70", "k", 6}}),
                                   run(2, 1000,
                                       {{"new/a.c:5", "f", 7},
                                        {"new/a.c:20", "f", 1, 8, 300},
                                        {"new/a.c:30", "f", 2},
                                        {"new/a.c:40", "f", 3},
                                        {"new/a.c:55", "renamed", 4},
                                        {"new/b.c:3", "h", 5}}));
    for (const auto& [b, a] : {std::pair("a.c:20", "a.c:10"),
                               {"a.c:30", "a.c:20"},
                               {"a.c:40", "a.c:30"},
                               {"a.c:55", "a.c:50"},
                               {"b.c:3", "a.c:60"}}) {
        CHECK(row_in(result, "sites", "b_site", std::string("new/") + b).text("a_site") ==
              std::string("old/") + a);
    }
    CHECK(row_in(result, "sites", "site", "new/a.c:5").text("note") == "new");
    CHECK(row_in(result, "sites", "site", "old/a.c:70").text("note") == "gone");
    const RowOf slower = row_in(result, "sites");
    CHECK(std::tuple(slower.text("note"), slower.whole("change_ns")) ==
          std::tuple("was line 10", 290));
    CHECK(row_in(result, "verdict").text("sentence").starts_with("B takes about as long"));
}

}  // namespace mpitap::test
