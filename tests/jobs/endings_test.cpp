// However a job ends, every call that began is in its trace. See programs/endings.cpp.
#include <csignal>

#include "merge/engine/open_trace.hpp"
#include "tests/jobs/checks.hpp"
#include "tests/support/events.hpp"

namespace mpitap::test {
namespace {

constexpr int ranks = 3;
constexpr int self_exchanges = 12000;

JobSpec ending(const Words& arguments, Mpi mpi) {
    return {.program = "endings",
            .arguments = arguments,
            .ranks = ranks,
            .mpi = mpi,
            .environment = {{"OMPI_MCA_odls_base_sigkill_timeout", "0"}}};
}

/// Watches the running job's folder until so many ranks are inside their last receive.
void await_receives(const MpiJob& job, ChildProcess& process, int count) {
    process.await_output("ready", ranks);
    process.await([&] { return std::ssize(job.events({"--call", "MPI_Recv"})) == count; });
}

const std::string receive_site = site_of("endings.cpp", "MPI_Recv(");
const std::string send_site = site_of("endings.cpp", "MPI_Send(");

/// Each rank has all its exchanges, in order, and three other events at most.
void check_exchanges(const std::string& path) {
    std::vector<int> in_order(ranks);
    std::vector<int> others(ranks);
    read_events(*engine::open_trace(path), {}, [&](std::span<const Event> events) {
        for (const Event& event : events) {
            const bool is_next = event->call == Call::Sendrecv_replace && event->returned() &&
                                 event->tag == in_order.at(event.rank);
            (is_next ? in_order : others).at(event.rank) += event->call != Call::flush;
        }
    });
    CHECK(in_order == std::vector(ranks, self_exchanges));
    CHECK(*std::max_element(others.begin(), others.end()) <= 3);
}

/// `victims_last` is rank 1's last call, if it made one after those that all ranks make.
void check_events(const MpiJob& job, const Words& victims_last) {
    check_exchanges(job.traces());
    const Rows events = job.events({"--call", "Init,Comm_split,Recv,Send,Abort"});
    const std::string comm = where(events, "call", "MPI_Comm_split").at(0)["new_comm"];
    for (int rank = 0; rank < ranks; ++rank) {
        INFO("rank " << rank);
        const Rows own = where(events, "rank", std::to_string(rank));
        REQUIRE(own.size() >= 2);
        CHECK(outline({own[0], own[1]}, {"call"}) == Words{"MPI_Init", "MPI_Comm_split"});
        const Rows last(own.begin() + 2, own.end());
        const bool open = !where(last, "end_ns", "null").empty();
        const Words shown = outline(last, {"call", "site", "error", "code"}) +
                            (open ? Words{"never returned"} : Words{});
        if (rank == 1) {
            CHECK(shown == victims_last);
        } else {
            CHECK(shown == Words{"MPI_Recv " + receive_site, "never returned"});
            CHECK(outline(last, {"comm", "peer", "tag"}) == Words{comm + " 1 77"});
        }
    }
}

void check_ending(const std::string& scenario, const Words& victims_last) {
    for (const Mpi mpi : {Mpi::mpich, Mpi::openmpi}) {
        INFO(name_of(mpi));
        const MpiJob job(ending({scenario}, mpi));
        ChildProcess process = job.start();
        await_receives(job, process, ranks - 1);
        write_file(job.folder() / "go", "");
        CHECK(complaints(process.wait()).empty());
        check_events(job, victims_last);
    }
}

const Words blocked{"MPI_Recv " + receive_site, "never returned"};

/// One process, so that no launcher stands between its end and the test.
Outcome end_alone(const Words& arguments, bool traced) {
    const MpiJob job(
        {.program = "/bin/sh",
         .arguments =
             Words{"-c", R"(ulimit -c 64; exec "$@")", "sh", program_path("endings")} + arguments,
         .ranks = 0,
         .traced = traced});
    write_file(job.folder() / "go", "");
    Outcome outcome = job.run();
    outcome.out.erase(0, outcome.out.find('\n'));  // it names the process
    if (traced) {
        CHECK(job.events({"--call", "MPI_Comm_split"}).size() == 1);
    }
    return outcome;
}

}  // namespace

TEST_CASE("the trace survives MPI_Abort") {
    check_ending("mpi_abort",
                 {"MPI_Abort " + site_of("endings.cpp", "MPI_Abort(") + " 17", "never returned"});
}

TEST_CASE("the trace survives a fatal MPI error") {
    check_ending("fatal_error", {"MPI_Send " + send_site, "never returned"});
}

TEST_CASE("the trace survives an error that was returned to the program") {
    check_ending("returned_error", {"MPI_Send " + send_site + " MPI_ERR_RANK"});
}

TEST_CASE("the trace survives a segfault") { check_ending("segfault", {}); }
TEST_CASE("the trace survives the program's own SIGBUS") { check_ending("bus_error", {}); }
TEST_CASE("the trace survives exit without Finalize") { check_ending("plain_exit", {}); }
TEST_CASE("the trace survives _exit") { check_ending("bare_exit", {}); }
TEST_CASE("the trace survives an uncaught exception") { check_ending("exception", {}); }

TEST_CASE("the trace survives SIGINT, SIGTERM and SIGKILL, to a rank or to the launcher") {
    const MpiJob job(ending({"hang"}, GENERATE(Mpi::mpich, Mpi::openmpi)));
    const int signal = GENERATE(SIGINT, SIGTERM, SIGKILL);
    const bool to_rank = GENERATE(true, false);
    INFO("signal " << signal << " to " << (to_rank ? "a rank" : "the launcher") << " of "
                   << name_of(job.spec().mpi));
    write_file(job.folder() / "go", "");
    ChildProcess process = job.start();
    await_receives(job, process, ranks);
    process.signal(signal, to_rank ? process_of_rank(process, 1) : process.pid());
    process.wait();
    check_events(job, blocked);
}

TEST_CASE("the trace survives the launcher's time-out") {
    const Mpi mpi = GENERATE(Mpi::mpich, Mpi::openmpi);
    // On a busy machine the time may be up before the ranks hang.
    for (int seconds = 1;; seconds *= 3) {
        JobSpec spec = ending({"hang"}, mpi);
        spec.environment["MPIEXEC_TIMEOUT"] = std::to_string(seconds);
        const MpiJob job(spec);
        write_file(job.folder() / "go", "");
        const bool all_ready = occurrences(job.run().out, "ready") == ranks;
        if (seconds > 20 || (all_ready && job.events({"--call", "MPI_Recv"}).size() == ranks)) {
            check_events(job, blocked);
            break;
        }
    }
}

TEST_CASE("exit statuses and core dumps are as they are untraced") {
    const std::string scenario = GENERATE("mpi_abort", "segfault", "bus_error", "plain_exit",
                                          "bare_exit", "exception", "terminated");
    INFO(scenario);
    const Outcome plain = end_alone({scenario}, false);
    const Outcome traced = end_alone({scenario}, true);
    CHECK(plain.status != 0);
    CHECK(traced.status == plain.status);
    CHECK(traced.dumped_core == plain.dumped_core);
}

TEST_CASE("the program's own signal handlers run, whether set before or after Init") {
    const Words arguments{GENERATE("segfault", "bus_error", "terminated"),
                          GENERATE("before", "after")};
    INFO(arguments[0] << " " << arguments[1]);
    const Outcome traced = end_alone(arguments, true);
    CHECK(traced.status == 42);
    CHECK(traced.out == end_alone(arguments, false).out);
}

TEST_CASE("run merges a job that died, and says so") {
    JobSpec spec = ending({"segfault"}, Mpi::mpich);
    spec.traced = false;
    const MpiJob job(spec);
    Command command = job.command();
    // A launcher that hides the failure, as mpiexec.mpich can.
    command.words =
        Words{utility_path(), "run", "-o", "dead.mpitap", "--", "sh", "-c", R"("$@"; true)", "sh"} +
        command.words;
    ChildProcess process(command);
    process.await_output("ready", ranks);
    write_file(job.folder() / "go", "");
    const Outcome outcome = process.wait();
    CHECK(outcome.status == 0);
    CHECK_THAT(outcome.err, Catch::Contains("mpitap diagnose"));
    check_exchanges(job.folder() / "dead.mpitap");
}

}  // namespace mpitap::test
