// A seeded job with all that makes requests and steps hard to follow across slices.
#pragma once

#include <random>
#include <vector>

#include "core/tables/table.hpp"
#include "tests/support/trace_builder.hpp"

namespace mpitap::test {

/// A ring of ranks. Step n begins at n times `step_ns`, and its two messages at "h.c:1" and
/// "h.c:2".
struct RandomStencil {
    static constexpr std::int32_t ranks = 4;
    static constexpr std::int64_t steps = 24;
    static constexpr std::int64_t step_ns = 100'000;

    struct Send {
        std::int32_t rank;
        Window posting;
        Window completion;
        bool is_paused;  // in between
    };

    explicit RandomStencil(std::uint64_t seed) : random_(seed) {
        job.host("far", {2, 3});
        job.init(0, 10);
        const std::uint32_t half = job.comm({0, 1});
        const bool listens = below(2) == 0;
        for (std::int32_t number = 0; number < ranks; ++number) {
            const RankBuilder rank = job.rank(number);
            const std::int32_t next = (number + 1) % ranks;
            const std::int32_t last = (number + ranks - 1) % ranks;
            rank.sendrecv(100, 200, next, last).tag(1).at("setup.c:1");
            rank.collective(Call::Barrier, 300, 400).at("setup.c:2");
            const std::int64_t end = (steps + 1) * step_ns;
            if (listens) {
                rank.wait(end + 300, end + 400, {rank.irecv(500, 510, last).tag(2).at("setup.c:3")})
                    .at("end.c:2");
                rank.send(end + 100, end + 200, next).tag(2).at("end.c:1");
            }
            rank.irecv(end + 500, end + 510, any).tag(3).at("end.c:3");
            for (std::int64_t step = 1; step <= steps; ++step) {
                add_step(number, step);
                const std::int64_t time = step * step_ns + 80'000;
                if (number < 2 && step % 3 == 0) {
                    rank.collective(Call::Allreduce, time, time + 900).on(half).at("h.c:7");
                }
                if (step == 5 || step == 7) {
                    rank.sendrecv(time + 1000, time + 1500, next, last).tag(4).at("early.c:1");
                }
                if (number == 1 && step % 4 == 0) {
                    job.rank(1, 1).call(Call::Comm_free, time - 70'000, time).at("thread.c:1");
                }
            }
        }
        job.finalize((steps + 2) * step_ns, (steps + 2) * step_ns + 10);
    }

    std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random_() % limit); }

    Window some_window() {
        const std::int64_t from = below(steps * step_ns / 2);
        return {from, from + below(steps * step_ns)};
    }

    TraceBuilder job{ranks};
    std::vector<Send> sends;  // of "h.c:2"

private:
    void add_step(std::int32_t number, std::int64_t step) {
        const RankBuilder rank = job.rank(number);
        std::int64_t now = step * step_ns;
        const auto soon = [&] { return now += 1 + below(4000); };
        const auto span = [&] { return Window{soon(), soon()}; };
        const std::int64_t bytes = 64 << (step % 3 * 5);
        rank.begin(now, step % 6 == 0 ? "output" : "step");
        const Window receiving = span();
        const Window sending = span();
        RankBuilder::Requests open{
            rank.irecv(receiving.from_ns, receiving.to_ns, (number + ranks - 1) % ranks, bytes)
                .at("h.c:1"),
            rank.isend(sending.from_ns, sending.to_ns, (number + 1) % ranks, bytes).at("h.c:2")};
        if (const Window time = span(); step % 2 == 0) {
            open.push_back(rank.collective(Call::Iallreduce, time.from_ns, time.to_ns).at("h.c:3"));
        }
        if (const Window time = span(); below(2) == 0) {
            rank.polls(time.from_ns, time.to_ns, 3, below(time.length_ns()), open).at("h.c:4");
        }
        const bool pauses = below(20) == 0;
        if (const Window time = span(); pauses) {
            rank.pause(time.from_ns);
            rank.resume(time.to_ns);
        } else if (below(5) == 0) {
            rank.flush(time.from_ns, time.to_ns);
        }
        const Window waiting{soon(), step * step_ns + 60'000 + below(4000)};
        rank.wait(waiting.from_ns, waiting.to_ns, open).at("h.c:5");
        rank.end(waiting.to_ns, step % 6 == 0 ? "output" : "step");
        sends.push_back({number, sending, waiting, pauses});
    }

    std::mt19937_64 random_;
};

/// All that a result says, to compare with another.
inline std::vector<Cell> cells_in(const Result& result) {
    std::vector<Cell> cells(result.notices.begin(), result.notices.end());
    for (const Table& table : result.tables) {
        for (const std::vector<Cell>& row : table.rows) {
            cells.insert(cells.end(), row.begin(), row.end());
        }
    }
    return cells;
}

}  // namespace mpitap::test
