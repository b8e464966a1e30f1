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

}  // namespace
}  // namespace mpitap
