#include <catch2/catch.hpp>
#include <numeric>
#include <random>

#include "core/analysis/overlap/overlap.hpp"
#include "core/analysis/waits/waits.hpp"
#include "tests/unit/core/analysis/cells.hpp"

using namespace mpitap;

namespace {

constexpr std::int32_t wide_ranks = 150;

/// In each round a delay is passed along all ranks, in an order of its own.
TraceBuilder random_chains(std::uint64_t seed) {
    std::mt19937_64 random(seed);
    std::vector<std::int32_t> order(wide_ranks);
    std::iota(order.begin(), order.end(), 0);
    TraceBuilder job(wide_ranks);
    job.init(0, 10);
    std::int64_t time = 100;
    for (int round = 0; round < 100; ++round) {
        std::shuffle(order.begin(), order.end(), random);
        const std::int64_t start = time;
        time += 100'000 + static_cast<std::int64_t>(random() % 1000);
        for (std::size_t hop = 1; hop < order.size(); ++hop, time += 20) {
            const RankBuilder receiver = job.rank(order[hop]);
            job.rank(order[hop - 1]).send(time, time + 2, order[hop]).at("a.c:1");
            const Posted posted = receiver.irecv(start, start + 1, order[hop - 1]).at("a.c:2");
            receiver.wait(start + 2, time + 10, {posted}).at("a.c:3");
        }
    }
    job.finalize(time, time + 10);
    return job;
}

template <typename Wanted>
void check_same_cells(const Trace& one, const Trace& other) {
    const Result expected = analysis::result_of<Wanted>(one);
    const Result result = analysis::result_of<Wanted>(other);
    REQUIRE(result.tables.size() > 1);
    for (std::size_t table = 0; table < result.tables.size(); ++table) {
        CAPTURE(result.tables[table].key);
        CHECK((result.tables[table].rows == expected.tables.at(table).rows));
    }
}

}  // namespace

TEST_CASE("a wide job gives the same answers in one slice as in many") {
    const TraceBuilder job = random_chains(GENERATE(1, 2));
    const std::unique_ptr<Trace> whole = job.build({});
    const std::unique_ptr<Trace> cut = job.build(tiny_sizes(2000));
    check_same_cells<waits::Waits>(*whole, *cut);
    check_same_cells<overlap::Overlap>(*whole, *cut);
}

TEST_CASE("in a wide job a delay is followed back to its origin, against the order of ranks") {
    TraceBuilder job(wide_ranks);
    job.init(0, 10);
    for (std::int32_t rank = wide_ranks - 1; rank > 0; --rank) {
        const std::int64_t time = 1'000'000 - 20 * rank;
        job.rank(rank).send(time, time + 2, rank - 1);
        job.rank(rank - 1).recv(20, time + 10, rank);
    }
    job.finalize(1'000'000, 1'000'010);
    CHECK(test::table_of<waits::Waits>(job, "waits", {"origin_rank"}) ==
          test::Lines(wide_ranks - 1, std::to_string(wide_ranks - 1)));
}
