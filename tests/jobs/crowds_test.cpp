// Many threads, communicators and requests. These traces are long, so they are read directly.
#include <set>

#include "merge/engine/open_trace.hpp"
#include "tests/jobs/checks.hpp"
#include "tests/support/events.hpp"

namespace mpitap::test {
namespace {

/// What programs/crowds.c did on one rank. Each of its receives has a send with the same tag.
struct Census {
    explicit Census(const MpiJob& job) {
        read_events(*engine::open_trace(job.traces()), {}, [&](std::span<const Event> events) {
            for (const Event& event : events) {
                add(event);
            }
        });
    }

    void add(const Event& event) {
        ++calls[event->call];
        if (event->request != no_request) {
            wrong += !open.emplace(event->request, Posting{event->tag, event.thread}).second;
            posting_threads.insert(event.thread);
        }
        std::int32_t tag_of_receive = absent;
        for (const Record& part : event.parts()) {
            if (part.part == Part::created) {
                comms.insert(part.comm);
            } else if (part.part == Part::completed) {
                complete(part, event.thread, tag_of_receive);
            }
        }
    }

    void complete(const Record& part, std::uint32_t thread, std::int32_t& tag_of_receive) {
        const auto posting = open.extract(part.request);
        if (posting.empty()) {
            ++wrong;
            return;
        }
        if (part.received_bytes != absent) {
            tag_of_receive = part.tag;
            wrong += part.received_bytes != part.tag % 61;
        }
        wrong += posting.mapped().tag != tag_of_receive;
        ++(posting.mapped().thread == thread ? completed_at_home : completed_elsewhere);
    }

    struct Posting {
        std::int32_t tag;
        std::uint32_t thread;
    };

    std::map<Call, int> calls;
    std::map<std::uint64_t, Posting> open;
    std::set<std::uint32_t> posting_threads;
    std::set<std::uint32_t> comms;
    int completed_at_home = 0;
    int completed_elsewhere = 0;
    int wrong = 0;
};

JobSpec crowd(const Words& arguments, Mpi mpi) {
    return {.program = "crowds", .arguments = arguments, .ranks = 1, .mpi = mpi, .yields = false};
}

/// Over the last two of its four batches, beyond what MPI itself grows by.
void check_nothing_leaks(const MpiJob& job, long slack_kib = 512) {
    const auto growth_kib = [](const Outcome& outcome) {
        INFO(outcome.err);
        REQUIRE(outcome.status == 0);
        CHECK(outcome.err.empty());
        return std::stol(outcome.out.substr(outcome.out.find("by ") + 3));
    };
    CHECK(growth_kib(job.run()) - growth_kib(run_untraced(job.spec())) < slack_kib);
}

}  // namespace

TEST_CASE("eight threads complete each other's requests while handles are reused") {
    const MpiJob job(crowd({"relay"}, GENERATE(Mpi::mpich, Mpi::openmpi)));
    check_unchanged(job);
    const Census census(job);
    CHECK(census.posting_threads.size() == 8);
    CHECK(census.completed_elsewhere == 16000);
    CHECK(census.open.empty());
    CHECK(census.wrong == 0);
}

TEST_CASE("one thread pauses, resumes and flushes while eight others make calls") {
    const MpiJob job(crowd({"interrupted_relay"}, GENERATE(Mpi::mpich, Mpi::openmpi)));
    check_unchanged(job);
    const Census census(job);
    CHECK(census.calls.at(Call::pause) == 34);
    CHECK(census.calls.at(Call::resume) >= 34);  // and one for each call that outlasts a pause
    CHECK(census.completed_at_home == 0);
}

TEST_CASE("thousands of short-lived threads lose nothing and leak nothing") {
    const MpiJob job(crowd({"brief_threads", "1500"}, GENERATE(Mpi::mpich, Mpi::openmpi)));
    check_nothing_leaks(job);
    const Census census(job);
    CHECK(census.completed_at_home == 12000);
    CHECK(census.open.empty());
    CHECK(census.wrong == 0);
}

TEST_CASE("100,000 communicators are all distinct and leak nothing") {
    const MpiJob job(crowd({"communicators", "25000"}, GENERATE(Mpi::mpich, Mpi::openmpi)));
    check_nothing_leaks(job);
    const Census census(job);
    CHECK(census.comms.size() == 100000);
    CHECK(census.calls.at(Call::Comm_free) == 100000);
}

TEST_CASE("100,000 requests in one Waitall are all linked and leak nothing") {
    const MpiJob job(crowd({"requests", "100000"}, GENERATE(Mpi::mpich, Mpi::openmpi)));
    check_nothing_leaks(job, 2048);  // 10 bytes a request; the table of handles is still settling
    const Census census(job);
    CHECK(census.calls.at(Call::Waitall) == 4);
    CHECK(census.completed_at_home == 400000);
    CHECK(census.wrong == 0);
}

}  // namespace mpitap::test
