#pragma once

#include <random>

#include "tests/support/trace_builder.hpp"

namespace mpitap::test {

/// Three ranks of two threads, for about 3,000 ns: messages, polls that overlap other calls,
/// misused regions, a pause, a request that never ends and a call that never returns.
inline void add_untidy_calls(TraceBuilder& job, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    const auto below = [&](int bound) { return static_cast<std::int32_t>(random() % bound); };
    job.init(0, 10);
    for (std::int64_t time = 20; time < 3000; time += 10 + below(40)) {
        const std::int32_t to = below(3);
        const std::int32_t from = below(3);
        const std::int32_t thread = below(2);
        const RankBuilder rank = job.rank(to, thread);
        const std::string name(1, static_cast<char>('a' + below(3)));
        if (const int choice = below(5); choice < 2) {
            choice == 0 ? rank.begin(time, name) : rank.end(time, name);
            continue;
        }
        const Posted receive = rank.irecv(time, time + 1, from).tag(thread).at(name + ".c:1");
        const std::int64_t sent = time + 2 + below(5);
        job.rank(from, thread).send(sent, sent + below(3), to).tag(thread).at(name + ".c:2");
        const std::int64_t waited = time + 3 + std::int64_t{below(2)} * below(200);
        if (waited > time + 50) {
            rank.polls(time + 2, waited - 1, 4, 8, {receive});
        }
        rank.wait(waited, waited + 5 + below(20), {receive}).at(name + ".c:3");
    }
    job.rank(2).irecv(500, 501, 0).tag(9);
    job.rank(0).pause(3300);
    job.rank(0).resume(3400);
    job.rank(1).recv(3350, never, 2).tag(9);
    job.rank(2).call(Call::Comm_rank, 3370, 3500);
}

}  // namespace mpitap::test
