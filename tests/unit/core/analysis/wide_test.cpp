#include <catch2/catch.hpp>
#include <numeric>
#include <random>

#include "core/analysis/by_rank.hpp"
#include "core/analysis/overlap/overlap.hpp"
#include "core/analysis/traffic/traffic.hpp"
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

struct InTimeOrder : analysis::Analysis {
    [[nodiscard]] bool needs_time_order() const override { return true; }
};

/// All but the fractions, whose sums depend on the order in their last bits.
std::vector<Cell> exact_cells(const Result& result) {
    std::vector<Cell> cells;
    for (const Table& table : result.tables) {
        if (table.key == "critical_segments") {
            continue;  // a sketch, whose cuts depend on when the path was summed
        }
        for (const std::vector<Cell>& row : table.rows) {
            std::copy_if(row.begin(), row.end(), std::back_inserter(cells),
                         [](const Cell& cell) { return !std::holds_alternative<double>(cell); });
        }
    }
    return cells;
}

template <typename Wanted, typename Source>
void check_both_orders(const Trace& trace, const Source& source) {
    Wanted by_rank(source, {});
    Wanted by_time(source, {});
    InTimeOrder in_time_order;
    analysis::analyse(trace, {}, by_rank);
    analysis::analyse(trace, {}, std::array<analysis::Analysis*, 2>{&by_time, &in_time_order});
    CHECK(exact_cells(by_rank.result()).size() > 10);
    CHECK((exact_cells(by_rank.result()) == exact_cells(by_time.result())));
}

}  // namespace

TEST_CASE("a wide job gives the same answers rank by rank as in order of time") {
    const std::unique_ptr<Trace> trace = random_chains(GENERATE(1, 2)).build(1000);
    REQUIRE(analysis::is_wide(trace->job()));
    check_both_orders<waits::Waits>(*trace, trace->job());
    check_both_orders<overlap::Overlap>(*trace, trace->job());
    check_both_orders<traffic::Traffic>(*trace, *trace);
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
