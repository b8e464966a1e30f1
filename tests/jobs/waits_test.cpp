#include <catch2/catch.hpp>
#include <sstream>

#include "tests/support/applications.hpp"
#include "tests/support/mpi_job.hpp"

using namespace mpitap::test;

namespace {

/// A scenario of planted.c, with what its last rank measured.
struct Planted {
    Planted(const std::string& scenario, const std::string& health)
        : ranks(scenario == "chain" ? 4 : 2),
          job({.program = "planted", .arguments = {scenario, health}, .ranks = ranks}) {
        const Outcome outcome = job.run();
        REQUIRE(outcome.status == 0);
        REQUIRE(std::istringstream(outcome.out) >> waited_ns >> inside_ns);
    }

    int ranks;
    MpiJob job;
    double waited_ns = 0;
    double inside_ns = 0;
};

Rows at(Rows rows, std::string_view line) {
    const std::string site = site_of("planted.c", line);
    std::erase_if(rows, [&](const Row& row) { return !row["site"].ends_with(site); });
    return rows;
}

struct Fault {
    const char* scenario;
    const char* kind;
    const char* line;
};

}  // namespace

TEST_CASE("a planted wait has the right kind, ranks, line and time") {
    const Fault fault =
        GENERATE(values<Fault>({{"late_sender", "late_sender", "the early receive"},
                                {"late_receiver", "late_receiver", "the early send"},
                                {"allreduce", "wait_at_all_to_all", "the allreduce"},
                                {"ibcast", "late_broadcast", "the collective's wait"},
                                {"iscatter", "late_broadcast", "the collective's wait"},
                                {"igather", "early_reduce", "the collective's wait"},
                                {"ireduce", "early_reduce", "the collective's wait"},
                                {"chain", "late_sender", "the link"}}));
    CAPTURE(fault.scenario);
    const Planted planted(fault.scenario, "faulty");
    const Rows waits = where(at(planted.job.table({"waits"}, "waits"), fault.line), "rank",
                             std::to_string(planted.ranks - 1));
    REQUIRE(waits.size() == 1);
    CHECK(waits[0]["kind"] == fault.kind);
    CHECK(waits[0].number("cause_rank") == planted.ranks - 2);
    CHECK(waits[0].number("time_ns") == Approx(planted.waited_ns).epsilon(0.1));
    CHECK(planted.job.table({"waits"}, "critical_path").at(0).number("rank") == 0);

    const Rows findings = at(planted.job.table({"waits"}, "wait_findings"), fault.line);
    REQUIRE_FALSE(findings.empty());
    CHECK(findings[0]["kind"] == fault.kind);
    CHECK(findings[0].number("rank") == 0);
    if (fault.scenario[0] == 'i') {
        const Row request = planted.job.table({"overlap"}, "overlap").at(0);
        CHECK(request["verdict"] == "late_partner");
        CHECK(request.number("rank") == 0);
    }
}

TEST_CASE("a transfer that is not hidden has the right verdict, line and time") {
    const std::string scenario = GENERATE("no_window", "no_progress");
    const Planted planted(scenario, "faulty");
    const Rows rows = at(planted.job.table({"overlap"}, "overlap"), "// the posting");
    REQUIRE(rows.size() == 1);
    CHECK(rows[0].number("requests") == 5);
    CHECK(rows[0].number("exposed_ns") == Approx(planted.inside_ns).epsilon(0.1));
    // On a loaded machine the sender may really be late.
    if (planted.waited_ns < planted.inside_ns / 3) {
        CHECK(rows[0]["verdict"] == scenario);
    }
}

TEST_CASE("a healthy twin has no finding") {
    const std::string scenario = GENERATE("late_sender", "late_receiver", "allreduce", "ibcast",
                                          "iscatter", "igather", "ireduce", "no_progress", "chain");
    CAPTURE(scenario);
    const Planted planted(scenario, "healthy");
    // A rank that the machine held up for milliseconds is a true finding.
    std::map<std::int64_t, std::int64_t> in_mpi_ns;
    std::int64_t most_ns = 0;
    for (const Row& event : planted.job.events()) {
        if (event["call"] != "MPI_Init" && event["call"] != "MPI_Finalize") {
            most_ns = std::max(most_ns, in_mpi_ns[event.number("rank")] +=
                                        event.number("end_ns") - event.number("start_ns"));
        }
    }
    for (const auto& [command, table] :
         {std::pair{"waits", "wait_findings"}, {"overlap", "overlap_findings"}}) {
        const Rows findings = planted.job.table({command}, table);
        CHECK((findings.empty() ||
               (most_ns >= 5'000'000 && findings[0].number("saving_ns") <= most_ns)));
    }
}

TEST_CASE("every message of LAMMPS is matched, and its path spans the run") {
    const MpiJob job(lammps_melt(50));
    write_application_inputs(job.folder());
    REQUIRE(job.run().status == 0);
    const Outcome waits = job.mpitap({"waits", job.traces()});
    CHECK(waits.status == 0);
    CHECK(waits.err.find("could not be matched") == std::string::npos);

    std::int64_t first_init = std::numeric_limits<std::int64_t>::max();
    std::int64_t last_init = 0;
    std::int64_t finalize = 0;
    for (const Row& event : job.events()) {
        if (event["call"] == "MPI_Init") {
            first_init = std::min(first_init, event.number("end_ns"));
            last_init = std::max(last_init, event.number("end_ns"));
        } else if (event["call"] == "MPI_Finalize") {
            finalize = std::max(finalize, event.number("start_ns"));
        }
    }
    std::int64_t path_ns = 0;
    for (const Row& row : job.table({"waits"}, "critical_path")) {
        path_ns += row.number("time_ns");
    }
    CHECK((path_ns == finalize - first_init || path_ns == finalize - last_init));
}
