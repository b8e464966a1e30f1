#include <catch2/catch.hpp>
#include <set>

#include "core/matching/matcher.hpp"
#include "tests/unit/core/matching/simulated_mpi.hpp"

using namespace mpitap;
using test::SimulatedMpi;
using test::Simulation;

namespace {

/// Compares all that the matcher says with what really happened.
class Referee : public matching::Listener {
public:
    explicit Referee(const SimulatedMpi& mpi) : mpi_(mpi) {}

    [[nodiscard]] unsigned wants() const override { return ~0U; }
    void on_message(const matching::Operation& send, const matching::Operation& receive) override {
        // A receive that never completed has the partner that MPI's rules give it.
        const auto truth = mpi_.sender_of.find(receive.site);
        wrong +=
            (truth != mpi_.sender_of.end() ? truth->second != send.site : receive.is_completed())
                ? 1
                : 0;
        matched.insert(receive.site);
    }
    void on_collective(const matching::Collective& collective) override {
        for (const matching::Operation* member : collective.members) {
            wrong +=
                std::cmp_not_equal(mpi_.ordinal_of.at(member->site), collective.ordinal) ? 1 : 0;
        }
        whole_collectives += collective.match == matching::Match::matched ? 1 : 0;
    }
    void on_completion(matching::Operations operations) override {
        for (const matching::Operation* op : operations) {
            wrong +=
                reported.insert(op->site).second && op->match != matching::Match::pending ? 0 : 1;
            if (op->side == matching::Side::probe && op->awaited != nullptr) {
                wrong += mpi_.sender_of.at(op->site) != op->awaited->site ? 1 : 0;
                matched.insert(op->site);
            }
        }
    }

    int wrong = 0;
    int whole_collectives = 0;
    std::set<std::uint32_t> matched;
    std::set<std::uint32_t> reported;

private:
    const SimulatedMpi& mpi_;
};

struct Score {
    int messages = 0;  // with both postings in the trace
    int missed = 0;
    int missed_collectives = 0;
    std::uint64_t overflow = 0;
};

/// In order of time or, as if the clocks were far apart, in bursts of one rank.
std::vector<Event> interleave(const SimulatedMpi& mpi, std::uint64_t seed) {
    std::mt19937_64 random(seed);
    std::vector<std::pair<std::int64_t, Event>> timed;
    for (std::int32_t rank = 0; std::cmp_less(rank, mpi.job.ranks.size()); ++rank) {
        const auto skew = static_cast<std::int64_t>(seed % 2 == 0 ? 0 : random() % 5000);
        for (const Event& event : mpi.events_of(rank)) {
            timed.emplace_back(event->start + skew, event);
        }
    }
    std::stable_sort(timed.begin(), timed.end(),
                     [](const auto& one, const auto& other) { return one.first < other.first; });
    std::vector<Event> events;
    events.reserve(timed.size());
    for (const auto& [time, event] : timed) {
        events.push_back(event);
    }
    return events;
}

int whole_collectives_of(const SimulatedMpi& mpi) {
    std::map<std::int64_t, std::size_t> members;
    int whole = 0;
    for (const auto& [call, ordinal] : mpi.ordinal_of) {
        whole += mpi.recorded.contains(call) && ++members[ordinal] == mpi.job.ranks.size() ? 1 : 0;
    }
    return whole;
}

/// Checks that no partner is ever wrong, and that each operation is reported once.
Score play(const Simulation& options, std::size_t capacity = matching::Matcher::default_capacity) {
    Score score;
    for (std::uint64_t seed = 0; seed < 120; ++seed) {
        CAPTURE(seed);
        const SimulatedMpi mpi(options, seed);
        Referee referee(mpi);
        const std::array<matching::Listener*, 1> listeners{&referee};
        matching::Matcher matcher(mpi.job, listeners, {}, capacity);
        matcher.feed(interleave(mpi, seed));
        score.overflow += matcher.finish().sends.overflow;
        REQUIRE(referee.wrong == 0);
        REQUIRE(referee.reported.size() == mpi.recorded.size());
        for (const auto& [receive, send] : mpi.sender_of) {
            if (mpi.recorded.contains(receive) && mpi.recorded.contains(send)) {
                ++score.messages;
                score.missed += referee.matched.contains(receive) ? 0 : 1;
            }
        }
        score.missed_collectives += whole_collectives_of(mpi) - referee.whole_collectives;
    }
    REQUIRE(score.messages > 1000);
    return score;
}

}  // namespace

TEST_CASE("random programs with wildcards, probes and cancels are matched in full") {
    const Score score = play({});
    CHECK(score.missed == 0);
    CHECK(score.missed_collectives == 0);
}

TEST_CASE("whatever is wholly recorded is matched, however the ranks pause") {
    const Score score = play({.pauses = true});
    CHECK(score.missed == 0);
    CHECK(score.missed_collectives == 0);
}

TEST_CASE("threads make some messages ambiguous, and none wrong") {
    const Score score = play({.ranks = 2, .threads = 3});
    CHECK(score.missed > 0);
    CHECK(score.missed < score.messages / 2);
}

TEST_CASE("lost events and sudden ends give no wrong partner") {
    CHECK(play({.gaps = true}).missed > 0);
    const Score killed = play({.killed = true});
    CHECK(killed.missed < killed.messages / 4);
    play({.pauses = true, .killed = true});
}

TEST_CASE("a matcher that runs out of room gives no wrong partner") {
    const Score score = play({}, 48);
    CHECK(score.overflow > 0);
    CHECK(score.missed < score.messages * 3 / 4);
    play({.pauses = true}, 48);
    play({.ranks = 2, .threads = 3}, 48);
}
