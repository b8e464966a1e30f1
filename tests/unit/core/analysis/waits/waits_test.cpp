#include "core/analysis/waits/waits.hpp"

#include <catch2/catch.hpp>
#include <random>

#include "tests/support/trace_builder.hpp"
#include "tests/unit/core/analysis/cells.hpp"

using namespace mpitap;
using test::Lines;
using test::ms;
using test::table_of;

namespace {

Lines waits_of(const TraceBuilder& job, const Selection& selection = {}) {
    return table_of<waits::Waits>(job, "waits", {"kind", "rank", "time_ns", "cause_rank"},
                                  selection);
}

Lines path_of(const TraceBuilder& job, const Selection& selection = {}) {
    return table_of<waits::Waits>(job, "critical_path", {"rank", "code", "time_ns"}, selection);
}

/// Ranks enter at 10, 40, 20 and 70, and leave at `end`.
TraceBuilder staggered(Call call, std::int32_t root = absent, std::int64_t end = 100) {
    TraceBuilder job(4);
    const std::array<std::int64_t, 4> starts{10, 40, 20, 70};
    for (std::int32_t rank = 0; rank < 4; ++rank) {
        const std::int64_t start = starts[rank];
        if (info(call).is_nonblocking()) {
            job.rank(rank).wait(start + 5, end,
                                {job.rank(rank).collective(call, start, start + 1).root(root)});
        } else {
            job.rank(rank).collective(call, start, std::max(start, end)).root(root);
        }
    }
    return job;
}

/// Rank 0 works for `work`, and each rank passes a message on to the next.
TraceBuilder chain(std::int64_t work) {
    TraceBuilder job(4);
    job.init(0, 10);
    job.rank(0).send(work, work + 2, 1).at("a.c:1");
    for (std::int32_t rank = 1; rank < 4; ++rank) {
        const std::int64_t arrival = work + 10L * rank;
        job.rank(rank).recv(20, arrival - 3, rank - 1).at("a.c:2");
        if (rank < 3) {
            job.rank(rank).send(arrival, arrival + 2, rank + 1).at("a.c:3");
        }
    }
    for (std::int32_t rank = 0; rank < 4; ++rank) {
        job.rank(rank).call(Call::Finalize, work + 10L * rank + 5, work + 100 - rank).at("a.c:4");
    }
    return job;
}

/// Steps of work and an Allreduce; `work(step, rank)` is in milliseconds.
template <typename Work>
TraceBuilder steps(int count, Work work) {
    TraceBuilder job(2);
    job.init(0, 0);
    std::int64_t time = 0;
    for (int step = 0; step < count; ++step) {
        const std::array<std::int64_t, 2> in{time + work(step, 0) * ms, time + work(step, 1) * ms};
        time = std::max(in[0], in[1]) + 1000;
        job.rank(0).collective(Call::Allreduce, in[0], time).at("a.c:1");
        job.rank(1).collective(Call::Allreduce, in[1], time).at("a.c:1");
    }
    job.finalize(time, time);
    return job;
}

Lines findings_of(const TraceBuilder& job) {
    return table_of<waits::Waits>(job, "wait_findings", {"kind", "site", "rank", "saving_ns"});
}

}  // namespace

TEST_CASE("a late sender is charged to the receive, probe or wait") {
    TraceBuilder job(2);
    job.rank(0).send(50, 55, 1);
    SECTION("receive") { job.rank(1).recv(20, 60, 0).at("a.c:1"); }
    SECTION("probe") {
        job.rank(1).probe(20, 52, 0).at("a.c:1");
        job.rank(1).recv(56, 60, 0);
    }
    SECTION("matched probe") {
        job.rank(1).probe(20, 52, 0).as(Call::Mprobe).at("a.c:1");
        job.rank(1).call(Call::Mrecv, 56, 60);
    }
    SECTION("wait") {
        job.rank(1).wait(20, 60, {job.rank(1).irecv(1, 2, any).arrives_from(0)}).at("a.c:1");
    }
    SECTION("no longer than the call, where clocks disagree") {
        job.rank(1).recv(10, 40, 0).at("a.c:1");
    }
    CHECK(table_of<waits::Waits>(job, "waits", {"kind", "rank", "site", "time_ns", "cause_rank"}) ==
          Lines{"late_sender 1 a.c:1 30 0"});
}

TEST_CASE("a late receiver is charged to a send that had not returned") {
    TraceBuilder job(2);
    job.rank(0).send(10, 60, 1);
    job.rank(1).wait(200, 201, {job.rank(1).irecv(50, 51, 0)});
    job.rank(0).send(300, 310, 1);
    job.rank(1).recv(310, 320, 0);
    job.rank(0).wait(405, 500, {job.rank(0).isend(400, 401, 1)}).at("a.c:1");
    job.rank(1).recv(430, 500, 0);
    CHECK(waits_of(job) == Lines{"late_receiver 0 40 1", "late_receiver 0 25 1"});
}

TEST_CASE("a Sendrecv with a late partner waits for its sender") {
    TraceBuilder job(2);
    job.rank(0).sendrecv(10, 60, 1, 1);
    job.rank(1).sendrecv(50, 60, 0, 0);
    CHECK(waits_of(job) == Lines{"late_sender 0 40 1"});
}

TEST_CASE("each collective waits for those that it needs") {
    CHECK(waits_of(staggered(Call::Barrier)) ==
          Lines{"wait_at_barrier 0 60 3", "wait_at_barrier 2 50 3", "wait_at_barrier 1 30 3"});
    CHECK(waits_of(staggered(Call::Allreduce, absent, 45)) == Lines{"wait_at_all_to_all 0 35 3",
                                                                    "wait_at_all_to_all 2 25 3",
                                                                    "wait_at_all_to_all 1 5 3"});
    CHECK(waits_of(staggered(Call::Bcast, 1)) ==
          Lines{"late_broadcast 0 30 1", "late_broadcast 2 20 1"});
    CHECK(waits_of(staggered(Call::Gatherv, 2)) == Lines{"early_reduce 2 50 3"});
    CHECK(waits_of(staggered(Call::Reduce, 3)).empty());
    CHECK(waits_of(staggered(Call::Scan)) == Lines{"early_scan 2 20 1"});
    CHECK(waits_of(staggered(Call::Iscatter, 1)) ==
          Lines{"late_broadcast 0 25 1", "late_broadcast 2 15 1"});
    CHECK(waits_of(staggered(Call::Ireduce, 0)) == Lines{"early_reduce 0 55 3"});
}

TEST_CASE("a neighbourhood collective waits only for the neighbours") {
    TraceBuilder job(3);
    const std::uint32_t line = job.comm({0, 1, 2});
    for (std::int32_t rank = 0; rank < 3; ++rank) {
        const Posted create = job.rank(rank)
                                  .call(Call::Cart_create, 1, 2)
                                  .with({.comm = line, .part = Part::created});
        for (const std::int32_t peer : {rank - 1, rank + 1}) {
            create.with({.peer = peer < 0 || peer > 2 ? proc_null : peer,
                         .comm = line,
                         .part = Part::partner_in});
        }
        job.rank(rank).collective(Call::Neighbor_alltoall, 10 + 20 * rank * rank, 100).on(line);
    }
    CHECK(waits_of(job) == Lines{"wait_at_all_to_all 1 60 2", "wait_at_all_to_all 0 20 1"});
}

TEST_CASE("a call with several requests is charged the longest wait") {
    TraceBuilder job(3);
    job.rank(0).wait(10, 100, {job.rank(0).irecv(1, 2, 1), job.rank(0).irecv(3, 4, 2)});
    job.rank(1).send(80, 81, 0);
    job.rank(2).send(50, 51, 0);
    CHECK(waits_of(job) == Lines{"late_sender 0 70 1"});
}

TEST_CASE("failed polls wait for their time inside MPI, until the partner came") {
    TraceBuilder job(3);
    job.rank(1).send(175, 176, 0);
    SECTION("tests") {
        const Posted request = job.rank(0).irecv(1, 2, 1);
        job.rank(0).polls(10, 50, 4, 7, {request}).at("a.c:1");
        job.rank(0).polls(100, 200, 10, 40, {request}).at("a.c:1");
        job.rank(0).wait(201, 202, {request}).as(Call::Test).at("a.c:1");
        CHECK(waits_of(job) == Lines{"late_sender 0 37 1"});
    }
    SECTION("probes") {
        job.rank(0).polls(100, 200, 10, 40).as(Call::Iprobe).at("a.c:1");
        job.rank(0).probe(201, 202, 1).as(Call::Iprobe).at("a.c:1");
        job.rank(0).recv(203, 204, 1);
        CHECK(waits_of(job) == Lines{"late_sender 0 30 1"});
    }
    SECTION("once, if they were for several requests") {
        const Posted first = job.rank(0).irecv(1, 2, 1);
        const Posted second = job.rank(0).irecv(3, 4, 2);
        job.rank(0).polls(75, 175, 10, 40, {first, second}).as(Call::Testany);
        job.rank(0).wait(177, 178, {first}).as(Call::Testany);
        job.rank(0).polls(180, 280, 10, 20, {second}).as(Call::Testany);
        job.rank(2).send(280, 281, 0);
        job.rank(0).wait(282, 283, {second}).as(Call::Testany);
        CHECK(waits_of(job) == Lines{"late_sender 0 40 1", "late_sender 0 20 2"});
    }
}

TEST_CASE("the cause is what the late rank mostly did meanwhile") {
    TraceBuilder job(2);
    job.rank(1).call(Call::Comm_free, 0, 0).at("a.c:1");
    job.rank(1).call(Call::Comm_free, 1000, 1001).at("a.c:2");  // longer, but before the wait
    job.rank(1).irecv(1100, 1101, proc_null).at("a.c:3");
    job.rank(1).send(1102, 1103, 0).at("a.c:4");
    job.rank(0).recv(990, 1110, 1);
    SECTION("between two calls") {
        CHECK(table_of<waits::Waits>(job, "waits", {"cause_code"}) == Lines{"a.c:2 -> a.c:3"});
    }
    SECTION("in a region") {
        job.rank(1).region(1002, 1099, "solve");
        job.rank(1).region(1003, 1098, "smooth");
        CHECK(table_of<waits::Waits>(job, "waits", {"cause_code"}) == Lines{"solve/smooth"});
    }
    SECTION("paused") {
        job.rank(1).pause(1002);
        job.rank(1).resume(1099);
        CHECK(table_of<waits::Waits>(job, "waits", {"cause_code"}) == Lines{"paused"});
    }
    SECTION("in the tracer") {
        job.rank(1).flush(1002, 1099);
        CHECK(table_of<waits::Waits>(job, "waits", {"cause_code"}) == Lines{"in mpitap_flush"});
    }
}

TEST_CASE("a delay is followed back along a chain of ranks") {
    const TraceBuilder job = chain(1000);
    CHECK(table_of<waits::Waits>(job, "waits", {"rank", "time_ns", "cause_rank", "origin_rank"}) ==
          Lines{"3 1000 2 0", "2 990 1 0", "1 980 0 0"});
    CHECK(path_of(job) == Lines{"0 MPI_Init -> a.c:1 990", "3 a.c:2 -> a.c:4 8",
                                "1 in MPI_Recv at a.c:2 7", "2 in MPI_Recv at a.c:2 7",
                                "3 in MPI_Recv at a.c:2 7", "1 a.c:2 -> a.c:3 3",
                                "2 a.c:2 -> a.c:3 3"});
    CHECK(table_of<waits::Waits>(job, "critical_segments", {"rank", "from_ns", "to_ns"}) ==
          Lines{"0 10 1000", "1 1000 1010", "2 1010 1020", "3 1020 1035"});
    CHECK(findings_of(chain(50 * ms)) == Lines{"late_sender a.c:2 0 49999990"});
}

TEST_CASE("a selection narrows waits and path to its ranks and its time") {
    const Selection selection{{500, 1005}, RankList::parse("0,2")};
    CHECK(waits_of(chain(1000), selection) == Lines{"late_sender 2 505 1"});
    CHECK(path_of(chain(1000), selection) == Lines{"0 MPI_Init -> a.c:1 500"});
}

TEST_CASE("the path follows a spinning rank to its partner, but not a working one") {
    for (const std::int64_t repeats : {100'000, 10}) {
        TraceBuilder job(2);
        job.init(0, 0);
        const Posted request = job.rank(0).irecv(1, 2, 1);
        job.rank(0).polls(10, 99 * ms, repeats, ms, {request});  // and then it loses its core
        job.rank(1).send(100 * ms - 5, 100 * ms - 4, 0);
        job.rank(0).wait(100 * ms + 1, 100 * ms + 2, {request}).as(Call::Test);
        job.finalize(100 * ms + 3, 100 * ms + 4);
        CHECK(table_of<waits::Waits>(job, "critical_ranks", {"rank"}).front() ==
              (repeats == 10 ? "0" : "1"));
    }
}

TEST_CASE("the path of a long run is exact") {
    std::mt19937_64 random(1);
    TraceBuilder job(4);
    job.init(0, 0);
    std::array<std::int64_t, 3> expected{};
    std::int64_t time = 0;
    const std::uint32_t comm = job.comm({0, 1, 2});
    job.rank(3).irecv(1, 2, 0);  // an idle rank, whose path never joins the others
    for (int step = 0; step < 4000; ++step) {
        const auto last = static_cast<std::int32_t>(random() % 3);
        const auto work = static_cast<std::int64_t>(100 + random() % 100);
        for (std::int32_t rank = 0; rank < 3; ++rank) {
            job.rank(rank)
                .collective(Call::Barrier, time + (rank == last ? work : work / 2), time + work + 5)
                .on(comm);
        }
        expected[last] += work;
        time += work + 5;
    }
    job.rank(0).call(Call::Finalize, time, time);
    Lines found;
    for (const std::string& line : path_of(job)) {
        if (line.find(" in ") == std::string::npos) {
            found.push_back(line);
        }
    }
    std::array<std::int64_t, 3> sums{};
    for (const std::string& line : found) {
        sums.at(std::stoi(line)) += std::stoll(line.substr(line.rfind(' ')));
    }
    CHECK(sums == expected);
    CHECK(table_of<waits::Waits>(job, "critical_segments", {"to_ns"}).back() ==
          std::to_string(time));
}

TEST_CASE("a dead job has waits up to its end, and a path to its last sign of life") {
    TraceBuilder job(2);
    job.init(0, 0);
    job.rank(0).recv(10, 60, 1).at("a.c:1");
    job.rank(1).send(50, 51, 0).at("a.c:2");
    job.rank(1).collective(Call::Barrier, 55, never);
    job.rank(0).info().last_ns = 200;
    CHECK(waits_of(job) == Lines{"late_sender 0 40 1"});
    CHECK(path_of(job) ==
          Lines{"0 a.c:1 -> end 140", "1 MPI_Init -> a.c:2 50", "0 in MPI_Recv at a.c:1 10"});
    CHECK(analysis::result_of<waits::Waits>(*job.build()).notices.size() == 1);
}

TEST_CASE("a call that never returned waits until its partner came") {
    TraceBuilder job(2);
    job.init(0, 0);
    job.rank(0).recv(10, never, 1);
    job.rank(1).send(50, 51, 0);
    CHECK(waits_of(job) == Lines{"late_sender 0 40 1"});
}

TEST_CASE("the path begins with the work of a thread before its first call") {
    TraceBuilder job(2);
    job.init(0, 10);
    for (std::int64_t time = 20; time < 500; time += 20) {
        job.rank(0).call(Call::Comm_free, time, time + 1);
    }
    job.rank(0, 1).send(600, 601, 1).at("a.c:1");
    job.rank(1).recv(20, 610, 0).at("a.c:2");
    job.rank(1).call(Call::Finalize, 610, 620);
    CHECK(path_of(job) == Lines{"0 start -> a.c:1 590", "1 in MPI_Recv at a.c:2 10"});
    CHECK(table_of<waits::Waits>(job, "waits", {"cause_code"}) == Lines{"start -> a.c:1"});
}

TEST_CASE("a slow rank is a finding, and noise is not") {
    CHECK(findings_of(steps(50, [](int, int rank) { return 10 + rank; })) ==
          Lines{"wait_at_all_to_all a.c:1 1 50000000"});
    CHECK(findings_of(steps(50, [](int step, int rank) {
              return 10 + 3 * ((step + rank) % 2);
          })).empty());
    CHECK(findings_of(steps(50, [](int step, int rank) {
              return step == 7 && rank == 1 ? 60 : 10;
          })).empty());
    CHECK(findings_of(steps(50, [](int step, int rank) { return 1 + 20 * ((step + rank) % 2); })) ==
          Lines{"wait_at_all_to_all a.c:1 - 500000000"});
}
