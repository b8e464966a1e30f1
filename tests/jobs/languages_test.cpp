// The same calls from C, Fortran and Python.

#include "tests/jobs/checks.hpp"

namespace mpitap::test {
namespace {

/// One rank's events, without what differs from run to run: times, sites and failed polls.
Words essence(const Rows& events, const std::string& rank) {
    Rows own = where(where(events, "rank", rank), "repeats", "");
    Words lines;
    for (Row& event : own) {
        for (const char* key : {"start_ns", "end_ns", "site"}) {
            event.cells.erase(key);
        }
        std::string& line = lines.emplace_back();
        for (const auto& [key, value] : event.cells) {
            line.append(key).append("=").append(value).append(" ");
        }
    }
    return lines;
}

/// Whether the event's site is a line of `file` that names its call.
bool is_at_own_line(const Row& event, const std::string& file) {
    const std::string site = short_site(event["site"]);
    const std::string prefix = short_site(file) + ":";
    const Words lines = lines_of(read_file(source_path("tests/programs/" + file)));
    if (!site.starts_with(prefix)) {
        return false;
    }
    // gfortran 12 puts a continued statement on its last line, and some calls through a module's
    // interface on the first line of their routine.
    const std::size_t line = std::stoul(site.substr(prefix.size()));
    const std::string statement =
        (lines.at(line - 2).ends_with('&') ? lines[line - 2] : "") + lines.at(line - 1);
    return occurrences(statement, event["call"] + "(") == 1 || statement.starts_with("program") ||
           statement.starts_with("  subroutine");
}

JobSpec python_job(Mpi mpi, const std::string& scenario) {
    return {.program = mpi == Mpi::openmpi ? "/usr/bin/python3"
                                           : conda_prefix(name_of(mpi)) + "/bin/python",
            .arguments = {"-B", source_path("tests/programs/python.py"), scenario},
            .mpi = mpi,
            .environment = {{"PYTHONPATH", source_path("interpose/python")}}};
}

void check_python_messages(Mpi mpi) {
    const MpiJob job(python_job(mpi, "messages"));
    check_unchanged(job);
    Rows events = where(job.events(), "rank", "0");
    for (Row& event : events) {  // it uses the large-count forms where MPI has them
        event.cells["call"] = event["call"].substr(0, event["call"].rfind("_c"));
    }
    REQUIRE(outline(events, {"call", "peer", "root", "sent_bytes", "received_bytes"}) ==
            Words{"MPI_Init_thread", "MPI_Irecv any", "MPI_Send 1 10", "MPI_Wait",
                  "MPI_Ibcast 1 0 64", "MPI_Wait", "MPI_Finalize"});
    CHECK(outline(events[3].list("completed"), {"request", "peer", "received_bytes"}) ==
          Words{events[1]["request"] + " 1 10"});
    CHECK(short_site(events[2]["site"]) == site_of("python.py", "world.Send("));
}

void check_scopes(const JobSpec& spec) {
    const MpiJob job(spec);
    check_unchanged(job);
    Words expected{"mpitap_region_begin solve"};
    for (const std::string step : {"0", "1", "2"}) {
        expected = expected + Words{"mpitap_region_begin step",
                                    "mpitap_parameter n " + step,
                                    "mpitap_count flops 2.5",
                                    "MPI_Barrier",
                                    "mpitap_pause",
                                    "mpitap_resume",
                                    "mpitap_region_end step"};
    }
    expected = expected + Words{"mpitap_region_end solve", "MPI_Barrier"};
    const Words actual = outline(where(job.events(), "rank", "1"), {"call", "name", "amount"});
    REQUIRE(actual.size() > expected.size() + 1);  // with MPI's start and end
    CHECK(Words(&actual[1], &actual[expected.size() + 1]) == expected);
}

}  // namespace

TEST_CASE("the three Fortran bindings give the events of C, at the user's own lines") {
    const Mpi mpi = GENERATE(Mpi::mpich, Mpi::openmpi);
    const MpiJob in_c({.program = "bindings", .arguments = {"everything"}, .mpi = mpi});
    REQUIRE(in_c.run().status == 0);
    REQUIRE_THAT(differences_from_expected(in_c, {0, 1}), Catch::Equals(""));
    const Rows expected = in_c.events();

    for (const char* program : {"bindings_header", "bindings_module", "bindings_f08"}) {
        INFO(program << " on " << name_of(mpi));
        const MpiJob job({.program = program, .mpi = mpi});
        check_unchanged(job);
        const Rows events = job.events();
        CHECK(essence(events, "0") == essence(expected, "0"));
        CHECK(essence(events, "1") == essence(expected, "1"));
        for (const Row& event : events) {
            INFO(event["call"] << " at " << event["site"]);
            CHECK(is_at_own_line(event, "special/bindings.F90"));
        }
    }
}

TEST_CASE("at level all, the calls that a Fortran binding makes for itself are not events") {
    const MpiJob job({.program = GENERATE("bindings_header", "bindings_f08"),
                      .mpi = GENERATE(Mpi::mpich, Mpi::openmpi),
                      .environment = {{"MPITAP_LEVEL", "all"}}});
    REQUIRE(job.run().status == 0);
    const Rows events = where(job.events(), "rank", "0");
    INFO(job.spec().program << " on " << name_of(job.spec().mpi));
    CHECK(where(events, "call", "MPI_Type_commit").size() == 1);
    CHECK(where(events, "call", "MPI_Type_free").size() == 1);
    for (const Row& event : events) {
        INFO(event["call"] << " at " << event["site"]);
        CHECK(is_at_own_line(event, "special/bindings.F90"));
    }
}

TEST_CASE("Debian's mpi4py is traced at the script's lines") {
    check_python_messages(Mpi::openmpi);
}

TEST_CASE("conda-forge's mpi4py is traced at the script's lines") {
    if (const Mpi mpi = GENERATE(Mpi::mpich5, Mpi::openmpi5); is_installed(mpi)) {
        check_python_messages(mpi);
    }
}

TEST_CASE("regions, counters and pauses from C++") {
    check_scopes({.program = "cxx", .arguments = {"scopes"}});
}

TEST_CASE("regions, counters and pauses from Fortran") {
    check_scopes({.program = "scopes", .mpi = GENERATE(Mpi::mpich, Mpi::openmpi)});
}

TEST_CASE("regions, counters and pauses from Python") {
    check_scopes(python_job(Mpi::openmpi, "scopes"));
}

}  // namespace mpitap::test
