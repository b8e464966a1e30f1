#include <catch2/catch.hpp>

#include "core/analysis/diagnose/pending_operations.hpp"
#include "tests/unit/core/analysis/diagnose/diagnosed.hpp"

namespace mpitap {
namespace {

using Catch::Contains;

constexpr std::int64_t second = 1'000'000'000;

TEST_CASE("a finished job has nothing to report") {
    Started job(2);
    job.rank(0).send(20, 30, 1);
    job.rank(1).recv(20, 40, 0);
    job.finalize(50, 60);
    const Diagnosed seen(job);
    CHECK(seen.states() == Texts{"finished", "finished"});
    CHECK(seen.column("verdict", "kind") == Texts{"finished"});
    CHECK(seen.column("unreceived_sends", "count").empty());
}

TEST_CASE(
    "a cycle is a deadlock, with its lines and regions, and those it holds up are not in it") {
    Started job(4);
    job.rank(0).begin(15, "solve");
    job.rank(0).recv(20, never, 2).at("a.c:5");
    job.rank(1).recv(20, never, 0).at("a.c:6");
    job.rank(2).recv(20, never, 1).at("a.c:6");
    job.rank(3).recv(20, never, 0).at("a.c:7");
    const Diagnosed seen(job);
    CHECK(seen.deadlocks() == Texts{"0-2"});
    CHECK(seen.waits_for() == Texts{"2", "0", "1", "0"});
    CHECK(seen.sentences("deadlocks") ==
          "Rank 0 in MPI_Recv at a.c:5 (region solve) waits for rank 2 in MPI_Recv at a.c:6, which "
          "waits for rank 1 in MPI_Recv at a.c:6, which waits for rank 0. ");
    CHECK_THAT(seen.sentences("verdict"), Contains("holds up rank 3"));
    CHECK(Diagnosed(job, {{}, RankList::parse("3")}).states() == Texts{"blocked"});
    CHECK(Diagnosed(job, {{0, 12}, {}}).deadlocks() == Texts{"0-2"});
}

TEST_CASE("waiting for a rank that is slow, dead, finished or unseen is no deadlock") {
    Started job(2);
    job.rank(0).recv(20, never, 1);
    std::string state;
    std::string says;
    const auto expect = [&](const char* its_state, const char* words) {
        state = its_state, says = words;
    };
    SECTION("slow") { expect("outside_mpi", "still computing or had crashed"); }
    SECTION("aborted") {
        job.rank(1).call(Call::Abort, 30, never).tag(7).at("a.c:9");
        expect("aborted", "Rank 1 called MPI_Abort at a.c:9 with code 7. Rank 0 waits for it.");
    }
    SECTION("exited") {
        job.rank(1).info().termination = {Ending::exited, 3};
        expect("exited", "exited with status 3 after MPI_Init");
    }
    SECTION("failed") {
        job.rank(1).send(20, 30, 0).tag(4).failed();
        expect("failed", "Rank 1 failed in MPI_Send");
    }
    SECTION("finished") {
        job.rank(1).call(Call::Finalize, 30, 40);
        expect("finished", "Rank 1 has finalized. Rank 0 waits for it.");
    }
    SECTION("paused") {
        job.rank(1).pause(30);
        expect("paused", "not being recorded");
    }
    SECTION("unselected") {
        job.rank(1).info().selected = false;
        expect("unselected", "not being recorded");
    }
    SECTION("missing") {
        job.rank(1).info().present = false;
        expect("missing", "left no trace");
    }
    SECTION("its end lost") {
        job.rank(1).recv(20, never, 0);
        job.rank(1).info().end_lost = true;
        expect("unknown", "the end of its trace is lost");
    }
    const Diagnosed seen(job);
    CHECK(seen.states() == Texts{"blocked", state});
    CHECK(seen.waits_for() == Texts{"1", ""});
    CHECK(seen.deadlocks().empty());
    CHECK(seen.suspects().empty());
    CHECK_THAT(seen.sentences("verdict"), Contains(says));
}

TEST_CASE("a wildcard, a probe or a Waitany needs only one of its partners") {
    Started job(3);
    job.rank(1).recv(20, never, 0);
    bool needs_both = false;
    SECTION("wildcard") { job.rank(0).recv(20, never, any); }
    SECTION("probe") { job.rank(0).probe(20, never, any); }
    SECTION("waits") {
        needs_both = GENERATE(false, true);
        const RankBuilder::Requests both{job.rank(0).irecv(20, 21, 1),
                                         job.rank(0).irecv(22, 23, 2)};
        job.rank(0).wait(30, never, both).as(needs_both ? Call::Waitall : Call::Waitany);
    }
    CHECK(Diagnosed(job).waits_for()[0] == "1-2");
    CHECK(Diagnosed(job).deadlocks() == (needs_both ? Texts{"0-1"} : Texts{}));
    job.rank(2).recv(20, never, 0);
    CHECK(Diagnosed(job).deadlocks() == Texts{"0-2"});
}

TEST_CASE("a call whose partner has been posted is making progress") {
    Started job(2);
    job.rank(1).isend(15, 16, 0).tag(1);
    job.rank(1).recv(20, never, 0);
    SECTION("receive") { job.rank(0).recv(20, never, 1).tag(1); }
    SECTION("wildcard") { job.rank(0).recv(20, never, any).tag(any); }
    SECTION("probe") { job.rank(0).probe(20, never, 1).tag(1); }
    const Diagnosed seen(job);
    CHECK(seen.waits_for() == Texts{"", "0"});
    CHECK(seen.deadlocks().empty());
}

TEST_CASE("an earlier wildcard takes the only message") {
    Started job(2);
    job.rank(1).send(12, 13, 0);
    job.rank(1).recv(20, never, 0);
    job.rank(0).irecv(15, 16, any);
    job.rank(0).recv(20, never, 1);
    CHECK(Diagnosed(job).deadlocks() == Texts{"0-1"});
}

TEST_CASE("sends head to head are a deadlock unless MPI may still buffer them") {
    Started job(2);
    const std::int64_t bytes = GENERATE(8, 1 << 14, 1 << 20);
    job.rank(0).send(100, never, 1, bytes);
    job.rank(1).send(100, never, 0, bytes);
    bool is_proven = bytes > 8;
    SECTION("just begun") {}
    SECTION("long since") {
        job.ends_at(10 * second);
        is_proven = true;
    }
    SECTION("such a message was buffered before") {
        job.rank(0).send(20, 30, 1, bytes);
        job.rank(1).recv(40, 50, 0, bytes);
        is_proven = false;
    }
    const Diagnosed seen(job);
    CHECK((is_proven ? seen.deadlocks() : seen.suspects()) == Texts{"0-1"});
    CHECK((is_proven ? seen.suspects() : seen.deadlocks()).empty());
}

TEST_CASE("a small send is not blamed for a long wait that a slow rank explains") {
    Started job(3);
    job.rank(0).wait(30, never, {job.rank(0).isend(20, 21, 1, 4096), job.rank(0).irecv(22, 23, 2)});
    job.rank(1).recv(20, never, 0).tag(1);
    job.ends_at(60 * second);
    const Diagnosed seen(job);
    CHECK(seen.waits_for() == Texts{"2", "0", ""});
    CHECK(seen.deadlocks().empty());
    CHECK(seen.suspects().empty());
}

TEST_CASE("a rank may wait for itself") {
    Started job(1);
    job.rank(0).send(20, never, 0).as(Call::Ssend);
    CHECK_THAT(Diagnosed(job).sentences("deadlocks"), Contains("waits for itself"));
}

TEST_CASE("collectives of all kinds wait for the members that have not entered") {
    Started job(3);
    const Call call = GENERATE(Call::Barrier, Call::Allreduce, Call::Alltoallv, Call::Comm_split,
                               Call::Finalize, Call::Win_fence, Call::Ibarrier);
    CAPTURE(info(call).name);
    const std::uint32_t comm = call == Call::Finalize ? no_comm : job.comm({0, 1, 2});
    for (const std::int32_t rank : {0, 2}) {
        const Posted posted =
            job.rank(rank).collective(call, 20, call == Call::Ibarrier ? 21 : never).on(comm);
        if (call == Call::Ibarrier) {
            job.rank(rank).wait(30, never, {posted});
        }
    }
    CHECK(Diagnosed(job).deadlocks().empty());
    job.rank(1).recv(20, never, 2);
    const Diagnosed seen(job);
    CHECK(seen.waits_for() == Texts{"1", "2", "1"});
    CHECK(seen.deadlocks() == Texts{"1-2"});
}

TEST_CASE("a broadcast waits for its slow root, not for the other members") {
    Started job(3);
    job.rank(1).collective(Call::Bcast, 20, never).root(0);
    job.rank(2).recv(20, never, 1);
    const Diagnosed seen(job);
    CHECK(seen.waits_for() == Texts{"", "0", "1"});
    CHECK(seen.deadlocks().empty());
}

TEST_CASE("a neighbourhood collective waits only for neighbours") {
    Started job(3);
    const std::uint32_t line = job.comm({0, 1, 2});
    for (const std::int32_t rank : {0, 1, 2}) {
        job.rank(rank)
            .call(Call::Cart_create, 12, 14)
            .with({.comm = line, .part = Part::created})
            .with({.peer = rank == 1 ? 0 : 1, .comm = line, .part = Part::partner_in});
    }
    job.rank(0).collective(Call::Neighbor_alltoall, 20, never).on(line);
    job.rank(2).recv(20, never, 0);
    CHECK(Diagnosed(job).waits_for() == Texts{"1", "", "0"});
}

TEST_CASE("collectives in different orders, with different roots or skipped are named") {
    Started job(2);
    SECTION("order") {
        job.rank(0).collective(Call::Barrier, 20, never).at("a.c:1");
        job.rank(1).collective(Call::Allreduce, 20, never).at("a.c:2");
        const Diagnosed seen(job);
        CHECK(seen.column("collective_mismatches", "kind") == Texts{"order"});
        CHECK_THAT(
            seen.sentences("collective_mismatches"),
            Contains("rank 0 called MPI_Barrier at a.c:1; rank 1 called MPI_Allreduce at a.c:2"));
        CHECK(seen.deadlocks() == Texts{"0-1"});
    }
    SECTION("root") {
        job.rank(0).collective(Call::Bcast, 20, 30).root(0);
        job.rank(1).collective(Call::Bcast, 20, 30).root(1);
        job.finalize(40, 50);
        CHECK(Diagnosed(job).column("collective_mismatches", "kind") == Texts{"root"});
    }
    SECTION("skipped") {
        job.rank(0).collective(Call::Bcast, 20, 30).root(0);
        CHECK(Diagnosed(job).column("collective_mismatches", "kind").empty());
        job.finalize(40, 50);
        CHECK(Diagnosed(job).column("collective_mismatches", "kind") == Texts{"skipped"});
    }
}

TEST_CASE("an unreceived send comes with its near miss") {
    Started job(3);
    job.rank(0).send(20, 30, 1).tag(7).at("a.c:3");
    const auto expect = [&](const char* field, const char* words) {
        const Diagnosed seen(job);
        CHECK(seen.column("unreceived_sends", "near_miss") == Texts{field});
        CHECK_THAT(seen.sentences("unreceived_sends"), Contains(words) && Contains("a.c:3"));
    };
    SECTION("none") { expect("-", "from rank 0 to rank 1 with tag 7"); }
    SECTION("tag") {
        job.rank(1).recv(20, never, GENERATE(0, any)).tag(8);
        expect("tag", "expects tag 8");
    }
    SECTION("communicator") {
        job.rank(1).recv(20, never, 0).tag(7).on(job.comm({0, 1}));
        expect("comm", "listens on communicator 1");
    }
    SECTION("sender") {
        job.rank(1).recv(20, never, 2).tag(7);
        expect("sender", "from rank 2");
    }
    SECTION("receiver") {
        job.rank(2).recv(20, never, 0).tag(7);
        expect("receiver", "on rank 2");
    }
}

TEST_CASE("requests that are open at MPI_Finalize are counted by site") {
    Started job(2);
    job.rank(0).isend(20, 21, 1).at("a.c:4");
    job.rank(0).isend(22, 23, 1).at("a.c:4");
    job.rank(1).recv(20, 25, 0);
    job.rank(1).wait(28, 29, {job.rank(1).irecv(26, 27, 0)});
    job.finalize(40, 50);
    const Diagnosed seen(job);
    CHECK(seen.column("open_requests", "count") == Texts{"2"});
    CHECK(seen.column("open_requests", "fate") == Texts{"open at MPI_Finalize"});
}

TEST_CASE("a rank that polls waits, but is never proven stuck") {
    Started job(2);
    job.rank(0).recv(20, never, 1);
    job.rank(1).polls(30, second, 1000, 500, {job.rank(1).irecv(20, 21, 0)});
    const Diagnosed seen(job);
    CHECK(seen.states() == Texts{"blocked", "polling"});
    CHECK(seen.waits_for() == Texts{"1", "0"});
    CHECK(seen.deadlocks().empty());
    CHECK(seen.suspects() == Texts{"0-1"});

    job.rank(0).info().last_ns = 60 * second;
    CHECK(Diagnosed(job).states() == Texts{"blocked", "outside_mpi"});
}

TEST_CASE("a rank is stuck only if all its threads are") {
    Started job(2);
    job.rank(0).recv(40, never, 1);
    job.rank(1).recv(40, never, 0);
    job.rank(1, 1).send(20, 30, 0);
    job.rank(0).recv(20, 30, 1);
    CHECK(Diagnosed(job).deadlocks().empty());
    CHECK_THAT(Diagnosed(job).sentences("possible_deadlocks"), Contains("another thread"));
    job.rank(1, 1).recv(41, never, 0);
    CHECK(Diagnosed(job).deadlocks() == Texts{"0-1"});
}

TEST_CASE("lost calls leave a cycle unproven") {
    Started job(2);
    job.rank(0).recv(40, never, 1);
    job.rank(1).recv(40, never, 0);
    job.rank(1).info().gaps.push_back({0, 15, 30, 4});
    CHECK(Diagnosed(job).deadlocks().empty());
    CHECK(Diagnosed(job).suspects() == Texts{"0-1"});
}

TEST_CASE("a duration is exact only where the end is known, and a running job says how fresh") {
    Started job(2);
    job.host("far", {1});
    job.rank(0).recv(second, never, 1);
    job.rank(1).recv(2 * second, never, 0).at("a.c:1");
    CHECK(Diagnosed(job).column("states", "how_long") == Texts{"at least 1.00 s", "at least 0 ns"});
    SECTION("ended") {
        job.ends_at(5 * second);
        CHECK(Diagnosed(job).column("states", "how_long") == Texts{"4.00 s", "3.00 s"});
    }
    SECTION("running") {
        job.job().observed_ns = 9 * second;
        job.rank(0).info().running = true;
        job.rank(1).info().maybe_running = true;
        CHECK(Diagnosed(job).column("ranks", "age_ns") == Texts{"0", "7000000000"});
        CHECK(Diagnosed(job).column("states", "how_long")[0] == "8.00 s");
    }
}

TEST_CASE("members that left a collective long ago are not waited for") {
    Started job(4);
    for (std::int64_t round = 0; round < 3; ++round) {
        job.rank(1).collective(Call::Reduce, 20 + 2 * round, 21 + 2 * round).root(0);
        if (round < 2) {
            job.rank(2).collective(Call::Reduce, 20 + 2 * round, 21 + 2 * round).root(0);
            job.rank(0).collective(Call::Reduce, 30 + 200 * round, round == 0 ? 40 : never).root(0);
        }
    }
    job.rank(3).collective(Call::Reduce, 20, 21).root(0);
    for (std::int64_t time = 50; time < 200; time += 10) {
        job.rank(1).send(time, time + 1, 2);
        job.rank(2).recv(time, time + 2, 1);
    }
    CHECK(Diagnosed(job).waits_for() == Texts{"3", "", "", ""});
}

TEST_CASE("persistent collectives on one communicator are told apart") {
    Started job(3);
    for (const std::int32_t rank : {0, 1, 2}) {
        const RankBuilder own = job.rank(rank);
        const Posted first = own.collective(Call::Barrier_init, 12, 13).tag(0);
        const Posted other = own.collective(Call::Barrier_init, 14, 15).tag(1);
        own.wait(30, never, own.start(20, 21, {rank == 2 ? other : first}));
    }
    const Diagnosed seen(job);
    CHECK(seen.waits_for() == Texts{"2", "2", "0-1"});
    CHECK(seen.deadlocks() == Texts{"0-2"});
}

TEST_CASE("thousands of leaked requests are all counted, and still take their messages") {
    Started job(2);
    for (std::int64_t time = 20; time < 6020; time += 2) {
        job.rank(0).isend(time, time + 1, 1);
        if (time > 20) {
            job.rank(1).irecv(time, time + 1, any);
        }
    }
    job.finalize(7000, 7010);
    const Diagnosed seen(*job.build(tiny_sizes(500)));
    CHECK(seen.column("open_requests", "count") == Texts{"3000", "2999"});
    CHECK(seen.column("unreceived_sends", "count") == Texts{"1"});
}

TEST_CASE("past the limit on open operations, only what is sure is claimed") {
    using diagnose::PendingOperations;
    const bool is_wildcard = GENERATE(false, true);
    const auto trace = Started(2).build();
    diagnose::LastCalls last_calls(trace->job());
    PendingOperations pending(trace->job(), last_calls);
    diagnose::LooseEnds ends;
    ends.operations.assign(PendingOperations::most_followed + 1, {.request = 1, .peer = 1});
    pending.add(0, ends);
    ends.operations.assign(PendingOperations::least_followed + 1,
                           {.request = 1,
                            .rank = 1,
                            .peer = is_wildcard ? any : 0,
                            .tag = 0,
                            .comm = world_comm,
                            .side = diagnose::Side::receive,
                            .match = diagnose::Match::unmatched});
    ends.unmatched[{1, world_comm, 0, 7}].count = 1;
    pending.add(1, ends);
    pending.finish();
    CHECK(pending.has_overflowed());
    CHECK(pending.open(1, 1).size() == PendingOperations::least_followed);
    CHECK(pending.are_counted(1, any) == !is_wildcard);
    CHECK(pending.queues().unreceived().size() == (is_wildcard ? 0 : 1));
}

TEST_CASE("20,000 ranks fit one screen") {
    constexpr std::int32_t ranks = 20'000;
    Started job(ranks);
    const bool is_ring = GENERATE(false, true);
    for (std::int32_t rank = 0; rank < ranks; ++rank) {
        if (is_ring || rank % 2 == 1) {
            job.rank(rank).recv(20, never, is_ring ? (rank + 1) % ranks : any);
        } else {
            job.rank(rank).collective(Call::Barrier, 20, never);
        }
    }
    const std::string text = render::render_text(
        diagnose::diagnose(*job.build({}), {}, false).tables, render::TextSize::screen);
    CHECK(std::count(text.begin(), text.end(), '\n') < 20);
    CHECK_THAT(text, Contains("Ranks 0-19999 are deadlocked"));
}

}  // namespace
}  // namespace mpitap
