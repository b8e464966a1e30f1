#include <catch2/catch.hpp>
#include <map>
#include <random>

#include "tests/unit/core/analysis/diagnose/diagnosed.hpp"

namespace mpitap {
namespace {

/// Runs random programs of synchronous calls, one small step at a time.
class Simulation {
public:
    explicit Simulation(std::uint64_t seed)
        : random_(seed), ranks_(2 + seed % 4), job_(static_cast<std::int32_t>(ranks_.size())) {}

    /// Returns whether any rank could move.
    bool step() {
        const std::size_t first = random_();
        for (std::size_t turn = 0; turn < ranks_.size(); ++turn) {
            if (move(static_cast<std::int32_t>((first % ranks_.size() + turn) % ranks_.size()))) {
                return true;
            }
        }
        return false;
    }

    [[nodiscard]] const TraceBuilder& job() const { return job_; }
    [[nodiscard]] int calls_ended(std::int32_t rank) const { return ranks_[rank].calls_ended; }

private:
    struct Rank {
        Record* call = nullptr;
        bool may_return = false;
        std::int32_t source = any;
        int calls_ended = 0;
    };

    void begin(std::int32_t rank) {
        const RankBuilder builder = job_.rank(rank);
        const auto peer =
            static_cast<std::int32_t>((rank + 1 + random_() % (ranks_.size() - 1)) % ranks_.size());
        const std::uint64_t choice = random_() % 10;
        ranks_[rank].call = &(choice < 4   ? builder.send(++now_, never, peer).as(Call::Ssend)
                              : choice < 9 ? builder.recv(++now_, never, choice < 6 ? peer : any)
                                           : builder.collective(Call::Barrier, ++now_, never))
                                 .head();
    }

    [[nodiscard]] bool is_waiting_in(std::size_t rank, Call call) const {
        return ranks_[rank].call != nullptr && !ranks_[rank].may_return &&
               ranks_[rank].call->call == call;
    }

    bool move(std::int32_t number) {
        Rank& rank = ranks_[number];
        if (rank.call == nullptr) {
            begin(number);
            return true;
        }
        if (rank.may_return) {
            rank.call->end = ++now_;
            if (rank.call->call == Call::Recv) {
                rank.call->peer = rank.source;
            }
            rank = {nullptr, false, any, rank.calls_ended + 1};
            return true;
        }
        const std::int32_t peer = rank.call->peer;
        if (rank.call->call == Call::Ssend && is_waiting_in(peer, Call::Recv) &&
            (ranks_[peer].call->peer == any || ranks_[peer].call->peer == number)) {
            ranks_[peer].source = number;
            return rank.may_return = ranks_[peer].may_return = true;
        }
        for (std::size_t other = 0; other < ranks_.size(); ++other) {
            if (!is_waiting_in(other, Call::Barrier)) {
                return false;
            }
        }
        for (Rank& member : ranks_) {
            member.may_return = true;
        }
        return true;
    }

    std::mt19937_64 random_;
    std::vector<Rank> ranks_;
    Started job_;
    std::int64_t now_ = 10;
};

TEST_CASE("in random programs, a deadlocked rank never goes on, and a stuck job has a deadlock") {
    for (std::uint64_t seed = 0; seed < 300; ++seed) {
        CAPTURE(seed);
        Simulation run(seed);
        std::map<std::int32_t, int> calls_when_deadlocked;
        do {
            for (const std::string& ranks : Diagnosed(run.job()).deadlocks()) {
                for (const std::int32_t rank : RankList::parse(ranks).expanded()) {
                    calls_when_deadlocked.try_emplace(rank, run.calls_ended(rank));
                }
            }
        } while (run.step());
        REQUIRE_FALSE(Diagnosed(run.job()).deadlocks().empty());
        for (const auto& [rank, calls] : calls_when_deadlocked) {
            REQUIRE(run.calls_ended(rank) == calls);
        }
    }
}

/// Calls that need not fit together: messages and collectives go missing, and ranks stop anywhere.
TraceBuilder careless_job(std::uint64_t seed) {
    std::mt19937_64 random(seed);
    const auto below = [&](std::uint64_t end) { return static_cast<std::int32_t>(random() % end); };
    Started job(3);
    const std::uint32_t window = job.comm({0, 1, 2});
    for (std::uint32_t stream = 0; stream < 3 + seed % 2; ++stream) {
        const RankBuilder rank = job.rank(static_cast<std::int32_t>(stream % 3), stream / 3);
        RankBuilder::Requests open;
        std::int64_t now = 10;
        for (int left = 5 + below(60); left >= 0; --left) {
            const std::int64_t start = now += below(20);
            now += 1 + below(20);
            const std::int64_t end = left == 0 && below(3) != 0 ? never : now;
            const std::string site = "a.c:" + std::to_string(below(3));
            // Many end by polling.
            switch (left < 8 && seed % 3 == stream ? 9 + below(2) : below(11)) {
                case 0:
                    rank.send(start, end, below(3), 1 << below(20)).tag(below(2)).at(site);
                    break;
                case 1:
                    rank.recv(start, end, below(3)).tag(below(2)).at(site);
                    break;
                case 2:
                    open.push_back(rank.isend(start, now, below(3)).tag(below(2)).at(site));
                    break;
                case 3:
                    open.push_back(rank.irecv(start, now, below(3)).tag(below(2)).at(site));
                    break;
                case 4:
                    rank.wait(start, end, std::exchange(open, {}));
                    break;
                case 5:
                    rank.collective(below(8) == 0 ? Call::Barrier : Call::Allreduce, start, end);
                    break;
                case 6:
                    rank.collective(Call::Win_fence, start, end).on(window);
                    break;
                case 7:
                    below(2) == 0 ? rank.begin(start, site) : rank.end(start, site);
                    break;
                case 8:
                    below(20) == 0 ? rank.pause(start) : rank.flush(start, now);
                    break;
                case 9:
                    rank.call(Call::Comm_rank, start, now);
                    break;
                default:
                    rank.polls(start, now, 5, 1, open);
            }
        }
    }
    return job;
}

TEST_CASE("a diagnosis depends neither on the slices nor on the threads") {
    for (std::uint64_t seed = 0; seed < 100; ++seed) {
        CAPTURE(seed);
        const TraceBuilder job = careless_job(seed);
        const auto answer = [&](const engine::Sizes& sizes, int threads) {
            std::string text;
            with_threads(threads, [&] {
                text = render::render_json(diagnose::diagnose(*job.build(sizes)).tables);
            });
            return text;
        };
        const std::string uncut = answer({}, 1);
        REQUIRE(answer(tiny_sizes(2), 2) == uncut);
        REQUIRE(answer(tiny_sizes(15), 1) == uncut);
    }
}

}  // namespace
}  // namespace mpitap
