#include <catch2/catch.hpp>
#include <map>

#include "core/analysis/analysis.hpp"
#include "tests/support/operations.hpp"
#include "tests/support/trace_builder.hpp"

using namespace mpitap;

namespace {

using Pairs = std::map<std::int64_t, std::int64_t>;

/// Operations are known by the start of their posting.
struct Stored {
    explicit Stored(const TraceBuilder& job) {
        const std::vector<index::Operation> all = test::operations_of(*job.build());
        for (const auto& [send, receive] : test::messages_of(all)) {
            pairs[send.posting.start] = receive.posting.start;
        }
        for (const index::Operation& op : all) {
            operations[op.posting.start] = op;
            if (op.partner.is_known()) {
                awaited[op.posting.start] = op.partner.ready_ns;
            }
            if (op.moves_message() && op.match > matching::Match::matched) {
                unmatched[op.posting.start] = op.match;
            } else if (op.side == matching::Side::collective && op.rank == 0) {
                collectives.push_back(op.match);
            }
        }
    }

    Pairs pairs;
    Pairs awaited;
    std::map<std::int64_t, matching::Match> unmatched;
    std::map<std::int64_t, index::Operation> operations;
    std::vector<matching::Match> collectives;
};

struct MatchNotices final : analysis::Summing<std::vector<int>> {
    MatchNotices() = default;
    MatchNotices(const Trace& /*trace*/, const timeline::Scope& /*scope*/) {}
    std::unique_ptr<Analysis> clone() override { return std::make_unique<MatchNotices>(); }
    void finish(const analysis::MatchCounts& counts) override { notices = counts.notices(); }
    [[nodiscard]] Result result() const override { return {{}, notices}; }

    std::vector<std::string> notices;
};

std::vector<std::string> notices_of(const TraceBuilder& job, const Selection& selection = {}) {
    return analysis::result_of<MatchNotices>(*job.build(), selection).notices;
}

Failure failure_named(std::string_view name) {
    auto failure = Failure::first_class;
    while (name_of(failure) != name) {
        failure = static_cast<Failure>(static_cast<int>(failure) + 1);
    }
    return failure;
}

}  // namespace

TEST_CASE("messages match by posting, with a wildcard at the place of its own") {
    TraceBuilder job(2);
    const Posted wildcard = job.rank(1).irecv(1, 2, any).tag(any).arrives_from(0);
    job.rank(0).send(10, 11, 1);
    job.rank(0).send(12, 13, 1);
    job.rank(0).send(14, 15, 1).tag(5);
    job.rank(1).recv(20, 21, 0).tag(5);
    job.rank(1).recv(22, 23, 0);
    job.rank(1).wait(30, 31, {wildcard});
    CHECK(Stored(job).pairs == Pairs{{10, 1}, {12, 22}, {14, 20}});
}

TEST_CASE("a wildcard that stays open for a whole run still takes its place") {
    TraceBuilder job(2);
    const Posted wildcard = job.rank(1).irecv(1, 2, any).arrives_from(0);
    job.rank(1).irecv(3, 4, any).tag(9);
    job.rank(1).irecv(5, 6, 0);
    job.rank(0).isend(7, 8, 1);
    job.rank(0).isend(9, 10, 1);
    for (std::int64_t time = 100; time < 5100; time += 10) {
        job.rank(0).send(time, time + 1, 1);
        job.rank(1).recv(time + 2, time + 3, 0);
    }
    job.rank(1).wait(6000, 6001, {wildcard});
    const Stored stored(job);
    CHECK(stored.pairs.size() == 502);
    CHECK(stored.pairs.at(7) == 1);
    CHECK(stored.pairs.at(5090) == 5092);
    CHECK(stored.unmatched ==
          std::map<std::int64_t, matching::Match>{{3, matching::Match::unmatched}});
}

TEST_CASE("a wildcard with no outcome makes only the channels that it fits ambiguous") {
    TraceBuilder job(2);
    job.rank(1).irecv(1, 2, any);
    job.rank(0).send(10, 11, 1);
    job.rank(0).send(12, 13, 1).tag(3);
    job.rank(1).recv(20, 21, 0);
    job.rank(1).recv(22, 23, 0).tag(3);
    const Stored stored(job);
    CHECK(stored.pairs == Pairs{{12, 22}});
    CHECK(stored.unmatched.at(10) == matching::Match::ambiguous);
    CHECK(stored.unmatched.at(20) == matching::Match::ambiguous);
}

TEST_CASE("cancelled, failed and null operations take no place; freed and truncated ones do") {
    TraceBuilder job(2);
    const Posted withdrawn = job.rank(0).isend(2, 3, 1).cancelled();
    job.rank(0)
        .call(Call::Cancel, 4, 5)
        .with({.request = withdrawn.request(), .part = Part::subject});
    job.rank(0).wait(6, 7, {withdrawn});
    job.rank(0).send(8, 9, 1).head().failure = failure_named("MPI_ERR_COUNT");
    job.rank(0).send(10, 11, proc_null);
    const Posted freed = job.rank(0).isend(12, 13, 1);
    job.rank(0)
        .call(Call::Request_free, 14, 15)
        .with({.request = freed.request(), .part = Part::subject});
    job.rank(0).send(16, 17, 1);
    job.rank(1).recv(1, 20, 0).head().failure = failure_named("MPI_ERR_TRUNCATE");
    job.rank(1).recv(21, 22, 0);
    const Stored stored(job);
    CHECK(stored.pairs == Pairs{{12, 1}, {16, 21}});
    CHECK(stored.unmatched.empty());
    CHECK(stored.operations.at(2).closing == matching::Closing::cancelled);
    CHECK(stored.operations.at(12).closing == matching::Closing::freed);
}

TEST_CASE("a send that failed for an unknown reason makes its channel ambiguous") {
    TraceBuilder job(2);
    job.rank(0).send(1, 2, 1).head().failure = failure_named("MPI_ERR_INTERN");
    job.rank(0).send(3, 4, 1);
    job.rank(1).recv(5, 6, 0);
    CHECK(Stored(job).unmatched.at(5) == matching::Match::ambiguous);
}

TEST_CASE("Sendrecv and Isendrecv are a send and a receive") {
    TraceBuilder job(2);
    job.rank(0).sendrecv(1, 10, 1, 1);
    const Posted both = job.rank(1).sendrecv(2, 3, 0, 0).as(Call::Isendrecv);
    job.rank(1).wait(4, 11, {both});
    const Stored stored(job);
    CHECK(stored.pairs == Pairs{{1, 2}, {2, 1}});
    CHECK(stored.operations.at(2).completion.end == 11);
}

TEST_CASE("partitioned requests have channels of their own") {
    TraceBuilder job(2);
    const Posted partitioned = job.rank(0).isend(1, 2, 1).as(Call::Psend_init);
    const Posted persistent = job.rank(0).isend(3, 4, 1).as(Call::Send_init).at("a.c:3");
    const Posted receive = job.rank(1).irecv(5, 6, 0).as(Call::Precv_init);
    job.rank(0).wait(12, 13, job.rank(0).start(10, 11, {partitioned}));
    job.rank(0).wait(16, 17, job.rank(0).start(14, 15, {persistent}));
    job.rank(1).recv(20, 21, 0);
    job.rank(1).wait(24, 25, job.rank(1).start(22, 23, {receive}));
    SECTION("and a persistent one keeps the site that made it") {
        const Stored stored(job);
        CHECK(stored.pairs == Pairs{{10, 22}, {14, 20}});
        CHECK(stored.operations.at(14).site == job.site("a.c:3"));
    }
    SECTION("where two with one envelope cannot be told apart") {
        job.rank(0).isend(7, 8, 1).as(Call::Psend_init);
        CHECK(Stored(job).pairs == Pairs{{14, 20}});
    }
}

TEST_CASE("persistent collectives match by the call that made them, in any order of starts") {
    TraceBuilder job(2);
    for (const std::int32_t rank : {0, 1}) {
        const Posted first = job.rank(rank).collective(Call::Barrier_init, 1, 2).tag(0);
        const Posted second = job.rank(rank).collective(Call::Barrier_init, 3, 4).tag(1);
        const std::int64_t time = 10 + 20 * rank;
        const auto one = job.rank(rank).start(time, time + 1, {rank == 0 ? first : second});
        const auto other = job.rank(rank).start(time + 2, time + 3, {rank == 0 ? second : first});
        job.rank(rank).wait(time + 4, 50, {one[0], other[0]});
    }
    CHECK(Stored(job).awaited == Pairs{{10, 32}, {12, 30}, {30, 30}, {32, 32}});
}

TEST_CASE("the groups of an inter-communicator wait for each other") {
    TraceBuilder job(4);
    const std::uint32_t comm = job.comm({0, 1}, {2, 3});
    for (std::int32_t rank = 0; rank < 4; ++rank) {
        job.rank(rank).collective(Call::Barrier, rank, 10).on(comm);
        job.rank(rank)
            .collective(Call::Reduce, 20 + rank, 30)
            .on(comm)
            .root(rank == 2 ? proc_null : 3);
    }
    CHECK(Stored(job).awaited == Pairs{{0, 3}, {1, 3}, {2, 1}, {3, 1}, {23, 21}});
}

TEST_CASE("collectives that disagree or lack a member say so") {
    TraceBuilder job(2);
    job.rank(0).collective(Call::Bcast, 1, 3).root(0);
    job.rank(1).collective(Call::Bcast_c, 2, 3).root(0);
    job.rank(0).collective(Call::Bcast, 4, 6).root(0);
    job.rank(1).collective(Call::Bcast, 5, 6).root(1);
    job.rank(0).collective(Call::Allreduce, 7, 9);
    job.rank(1).collective(Call::Barrier, 8, 9);
    job.rank(0).collective(Call::Barrier, 10, never);
    const Stored stored(job);
    CHECK(stored.collectives == std::vector{matching::Match::matched, matching::Match::mismatched,
                                            matching::Match::mismatched,
                                            matching::Match::unmatched});
    CHECK(stored.operations.at(10).is_blocked());
    CHECK(notices_of(job).size() == 2);
}

TEST_CASE("a rank that was not recorded is nobody's partner") {
    TraceBuilder job(3);
    job.rank(2).info().present = false;
    job.rank(0).send(1, 2, 2);
    job.rank(0).collective(Call::Bcast, 4, 6).root(0);
    job.rank(1).collective(Call::Bcast, 3, 6).root(0);
    job.rank(0).collective(Call::Barrier, 7, 9);
    job.rank(1).collective(Call::Barrier, 8, 9);
    const Stored stored(job);
    CHECK(stored.unmatched.at(1) == matching::Match::unrecorded);
    CHECK(stored.collectives ==
          std::vector{matching::Match::unrecorded, matching::Match::unrecorded});
    CHECK(stored.awaited == Pairs{{3, 4}});
}

TEST_CASE("after lost events, only communicators made since are matched") {
    TraceBuilder job(2);
    const std::uint32_t fresh = job.comm({0, 1});
    job.rank(0).info().gaps.push_back({0, 5, 10, {}});
    for (const std::int64_t time : {1, 11}) {
        job.rank(0).send(time, time + 1, 1);
        job.rank(1).recv(time + 2, time + 3, 0);
    }
    job.rank(0).call(Call::Comm_dup, 20, 22).with({.comm = fresh, .part = Part::created});
    job.rank(1).call(Call::Comm_dup, 21, 22).with({.comm = fresh, .part = Part::created});
    job.rank(0).send(30, 31, 1).on(fresh);
    job.rank(1).recv(32, 33, 0).on(fresh);
    CHECK(Stored(job).pairs == Pairs{{1, 3}, {30, 32}});
}

TEST_CASE("a selection narrows the counts and not the matching") {
    TraceBuilder job(2);
    job.rank(0).send(1, 2, 1);
    job.rank(0).send(3, 4, 1);
    job.rank(1).recv(5, 6, 0);
    job.rank(1).recv(7, 8, 0);
    job.rank(1).recv(9, never, 0);
    job.rank(0).send(10, 11, 1).tag(4);
    CHECK(notices_of(job, {{0, 8}, {}}).empty());
    CHECK(notices_of(job, {{}, RankList::parse("1")}) ==
          std::vector<std::string>{
              "1 receive could not be matched: no partner was posted; see `mpitap diagnose`"});
}
