#include <catch2/catch.hpp>
#include <set>

#include "tests/support/operations.hpp"
#include "tests/unit/core/matching/simulated_mpi.hpp"

using namespace mpitap;
using test::SimulatedMpi;
using test::Simulation;

namespace {

/// Compares all the stored links with what really happened.
struct Referee {
    Referee(const SimulatedMpi& mpi, const Trace& trace) {
        const std::vector<index::Operation> operations = test::operations_of(trace);
        for (const auto& [send, receive] : test::messages_of(operations)) {
            // A receive that never completed has the partner that MPI's rules give it.
            const auto truth = mpi.sender_of.find(receive.site);
            wrong +=
                truth != mpi.sender_of.end() ? truth->second != send.site : receive.is_completed();
            wrong += send.partner.site != receive.site || receive.partner.site != send.site;
            matched.insert(receive.site);
        }
        for (const index::Operation& op : operations) {
            wrong += !reported.insert(op.site).second;
            if (op.side == matching::Side::probe && op.partner.is_known()) {
                wrong += mpi.sender_of.at(op.site) != op.partner.site;
                matched.insert(op.site);
            } else if (op.side == matching::Side::collective &&
                       op.match == matching::Match::matched) {
                wrong += std::cmp_not_equal(mpi.ordinal_of.at(op.site), op.ordinal);
                wrong += mpi.ordinal_of.at(op.site) != mpi.ordinal_of.at(op.partner.site);
                wrong += op.partner.ready_ns < op.posting.start;
                whole_collectives += op.rank == 0;
            }
        }
    }

    int wrong = 0;
    int whole_collectives = 0;
    std::set<std::uint32_t> matched;
    std::set<std::uint32_t> reported;
};

struct Score {
    int messages = 0;  // with both postings in the trace
    int missed = 0;
    int missed_collectives = 0;
};

int whole_collectives_of(const SimulatedMpi& mpi) {
    std::map<std::int64_t, std::size_t> members;
    int whole = 0;
    for (const auto& [call, ordinal] : mpi.ordinal_of) {
        whole += mpi.recorded.contains(call) && ++members[ordinal] == mpi.job.ranks.size() ? 1 : 0;
    }
    return whole;
}

/// Checks that no partner is ever wrong, and that each operation is reported once.
Score play(const Simulation& options) {
    Score score;
    for (std::uint64_t seed = 0; seed < 120; ++seed) {
        CAPTURE(seed);
        const SimulatedMpi mpi(options, seed);
        const Referee referee(mpi, *mpi.trace(seed % 2 == 0 ? engine::Sizes() : tiny_sizes(seed)));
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
