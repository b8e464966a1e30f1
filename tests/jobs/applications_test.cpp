// Unmodified applications: their results are unchanged, and every byte sent is received.
#include "tests/support/applications.hpp"

#include "merge/engine/open_trace.hpp"
#include "tests/jobs/checks.hpp"
#include "tests/support/events.hpp"

namespace mpitap::test {
namespace {

/// Messages and bytes from one rank to another.
using Traffic = std::map<std::pair<int, int>, std::pair<std::int64_t, std::int64_t>>;

void add_message(Traffic& traffic, int from, int to, std::int64_t bytes) {
    if (from >= 0 && to >= 0 && bytes >= 0) {
        ++traffic[{from, to}].first;
        traffic[{from, to}].second += bytes;
    }
}

void check_balanced(const std::string& path) {
    Traffic sent;
    Traffic received;
    read_events(*engine::open_trace(path), {}, [&](std::span<const Event> events) {
        for (const Event& event : events) {
            for (const Record& record : event.records()) {
                const CallInfo& call = info(record.call);
                const bool posts = (record.part == Part::head && !call.is_persistent()) ||
                                   record.part == Part::started;
                const bool moves = posts && call.is_point_to_point() && !call.is_probe();
                if (moves) {
                    add_message(sent, event.rank, record.peer, record.sent_bytes);
                }
                if (moves || record.part == Part::completed || record.part == Part::receive_half) {
                    add_message(received, record.peer, event.rank, record.received_bytes);
                }
            }
        }
    });
    CHECK(sent[{0, 1}].second > 0);
    CHECK(sent[{1, 0}].second > 0);
    CHECK(sent == received);
}

using Results = Words (*)(const MpiJob& job, const Outcome& outcome);

/// `results` picks from a run what does not depend on its speed.
void check_application(JobSpec spec, Results results) {
    const auto run_for_results = [&](const MpiJob& job) {
        write_application_inputs(job.folder());
        const Outcome outcome = run_successfully(job.command());
        CHECK(complaints(outcome).empty());
        return results(job, outcome);
    };
    const MpiJob traced(spec);
    spec.traced = false;
    const Words expected = run_for_results(MpiJob(spec));
    CHECK_FALSE(expected.empty());
    CHECK(run_for_results(traced) == expected);

    REQUIRE(traced.mpitap({"merge", "-o", "job.mpitap"}).status == 0);
    const Outcome summary = traced.mpitap({"summary", "job.mpitap"});
    CHECK(summary.status == 0);
    CHECK_THAT(summary.out, Catch::Contains("MPI_"));
    check_balanced(traced.folder() / "job.mpitap");
}

Words lines_with(const std::string& text, const Words& parts) {
    Words lines = lines_of(text);
    std::erase_if(lines, [&](const std::string& line) {
        return std::none_of(parts.begin(), parts.end(),
                            [&](const std::string& part) { return occurrences(line, part) > 0; });
    });
    return lines;
}

}  // namespace

TEST_CASE("NetPIPE") {
    check_application(netpipe(), [](const MpiJob& /*job*/, const Outcome& outcome) {
        return lines_with(outcome.err, {"Integrity check passed"});
    });
}

TEST_CASE("ScaLAPACK's LU test, in both builds") {
    const Mpi mpi = GENERATE(Mpi::mpich, Mpi::openmpi);
    check_application(scalapack_lu(mpi), [](const MpiJob& /*job*/, const Outcome& outcome) {
        CHECK_THAT(outcome.out, Catch::Contains("12 tests completed and passed"));
        return lines_with(outcome.out, {"tests completed", "tests skipped"});
    });
}

TEST_CASE("LAMMPS") {
    check_application(lammps_melt(), [](const MpiJob& /*job*/, const Outcome& outcome) {
        const std::size_t table = outcome.out.find("Step Temp");
        return lines_of(outcome.out.substr(table, outcome.out.find("Loop time") - table));
    });
}

TEST_CASE("HPCC") {
    check_application(hpcc(), [](const MpiJob& job, const Outcome& /*outcome*/) {
        const std::string report = read_file(job.folder() / "hpccoutf.txt");
        CHECK_THAT(report, Catch::Contains("Success=1"));
        return lines_with(report, {"HPL_RnormI=", "PTRANS_residual=", "_Errors=", "_maxErr="});
    });
}

TEST_CASE("mpi4py's ring test") {
    const JobSpec spec{.program = "/usr/bin/python3",
                       .arguments = {"-m", "mpi4py.bench", "ringtest", "-n", "1024", "-l", "100"},
                       .mpi = Mpi::openmpi};
    check_application(spec, [](const MpiJob& /*job*/, const Outcome& outcome) {
        return Words{outcome.out.substr(outcome.out.find("seconds"))};
    });
}

}  // namespace mpitap::test
