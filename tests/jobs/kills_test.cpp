// A kill at any instant, in the middle of a record or a flush too, loses and repeats nothing.
#include <csignal>
#include <cstring>
#include <random>
#include <thread>

#include "merge/engine/open_trace.hpp"
#include "tests/jobs/checks.hpp"
#include "tests/support/busy_rounds.hpp"

namespace mpitap::test {
namespace {

void check_kill(int seed) {
    INFO("seed " << seed);
    std::mt19937_64 random(seed);
    const MpiJob job({.program = "busy", .arguments = {"until_killed"}, .yields = false});
    ChildProcess process = job.start();
    process.await_output("ready", 2);
    std::this_thread::sleep_for(std::chrono::microseconds(random() % 20000));
    // The launcher then kills the other rank, at an instant of its own.
    process.signal(SIGKILL, process_of_rank(process, static_cast<int>(random() % 2)));
    process.wait();

    const auto trace = engine::open_trace(job.traces());
    const std::vector<BusyRank> ranks = count_rounds(*trace);
    REQUIRE(ranks.size() == 2);
    for (int number = 0; number < 2; ++number) {
        std::int64_t steps = 0;
        std::memcpy(&steps, read_file(job.folder() / ("steps-" + std::to_string(number))).data(),
                    sizeof steps);
        const BusyRank& rank = ranks[number];
        INFO("rank " << number << " counted " << steps << " steps");
        // The program counts just before and after each call, and the tracer in between.
        CHECK(rank.returned >= steps / 2);
        CHECK(rank.began <= (steps + 1) / 2);
        CHECK(rank.breaks == 0);
        CHECK(trace->job().ranks[number].gaps.empty());
    }
}

}  // namespace

TEST_CASE("random kills lose and repeat nothing") { check_kill(GENERATE(range(0, 10))); }

TEST_CASE("500 random kills lose and repeat nothing", "[.kills]") {
    check_kill(GENERATE(range(10, 510)));
}

}  // namespace mpitap::test
