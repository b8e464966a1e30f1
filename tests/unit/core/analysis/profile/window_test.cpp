#include <catch2/catch.hpp>
#include <random>

#include "core/analysis/profile/profiler.hpp"
#include "tests/support/trace_builder.hpp"

namespace mpitap::test {
namespace {

/// Two threads on each of two ranks, with polls, flushes, regions and a pause.
TraceBuilder random_busy_job(std::mt19937_64& random) {
    TraceBuilder job(2);
    job.init(0, 10);
    for (std::uint32_t stream = 0; stream < 4; ++stream) {
        const RankBuilder own = job.rank(static_cast<std::int32_t>(stream / 2), stream % 2);
        std::int64_t time = 20;
        const auto later = [&] { return time += static_cast<std::int64_t>(random() % 40); };
        while (time < 2500) {
            const bool in_region = random() % 3 == 0;
            if (in_region) {
                own.begin(later(), "solve");
            }
            const std::int64_t start = later();
            if (random() % 8 == 0) {
                own.flush(start, later());
            } else {
                own.call(random() % 2 == 0 ? Call::Barrier : Call::Win_flush, start, later());
            }
            if (in_region) {
                own.end(later(), "solve");
            }
        }
    }
    job.rank(0).pause(2800);
    job.rank(0).resume(2900);
    job.finalize(3000, 3010);
    return job;
}

std::vector<std::int64_t> times_of(const Trace& trace, const Selection& selection) {
    std::vector<std::int64_t> times;
    const profile::Profile profile = profile::profile_of(trace, selection);
    for (const profile::RankProfile& rank : profile.ranks) {
        times.insert(times.end(), {rank.time.elapsed_ns, rank.time.outside_ns, rank.time.mpi_ns,
                                   rank.time.flush_ns, rank.time.paused_ns});
    }
    std::int64_t& in_calls = times.emplace_back();
    for (const profile::CallProfile& call : profile.calls) {
        in_calls += rounded(call.statistics.total_ns.total());
    }
    return times;
}

TEST_CASE("the profiles of adjoining windows add up to the whole, however the slices are cut") {
    for (std::uint64_t seed = 0; seed < 30; ++seed) {
        CAPTURE(seed);
        std::mt19937_64 random(seed);
        const TraceBuilder job = random_busy_job(random);
        const auto region = seed % 2 == 0 ? std::nullopt : std::optional<std::string>("solve");
        const auto cut = job.build(tiny_sizes(1 + random() % 50));
        const auto border = static_cast<std::int64_t>(random() % 3000);
        std::vector<std::int64_t> sum = times_of(*cut, {{0, border}, {}, region});
        add_to(sum, times_of(*cut, {{border, never}, {}, region}));
        REQUIRE(sum == times_of(*job.build({}), {{}, {}, region}));
        REQUIRE(sum.at(2) > 0);
    }
}

TEST_CASE("polls around another call count in full, wherever the slices are cut") {
    TraceBuilder job(1);
    job.init(0, 10);
    job.rank(0).polls(100, 1100, 50, 180).as(Call::Iprobe);
    for (std::int64_t time = 200; time < 1000; time += 100) {
        job.rank(0).call(Call::Win_flush, time, time + 100);
    }
    job.finalize(2000, 2010);
    CHECK(profile::profile_of(*job.build()).ranks.at(0).time.mpi_ns == 980);
}

}  // namespace
}  // namespace mpitap::test
