// Files of every format version stay readable. tests/fixtures/sample.c made them.
#include <fmt/core.h>

#include "core/storage/frame.hpp"
#include "merge/engine/open_trace.hpp"
#include "tests/support/paths.hpp"
#include "tests/unit/merge/engine/merged.hpp"

namespace mpitap::test {
namespace {

TEST_CASE("Rank files, vectors and merged files of every format version are read") {
    const std::uint32_t version = GENERATE(range(1U, storage::format_version + 1));
    const std::string name = GENERATE("finished", "finished.mpitap", "killed", "killed.mpitap");
    const bool killed = name.starts_with("killed");
    CAPTURE(version, name);
    const auto trace =
        engine::open_trace(source_path(fmt::format("tests/fixtures/version-{}/{}", version, name)));
    const Job& job = trace->job();
    CHECK(job.command.at(0) == "./sample");
    CHECK(job.ranks.at(1).termination.ending == (killed ? Ending::unknown : Ending::finalized));
    CHECK(job.ranks.at(1).gaps.empty());

    std::vector<OwnedEvent> events = events_of(*trace);
    CHECK(events.size() == (killed ? 19 : 22));
    std::erase_if(events, [](const OwnedEvent& event) { return event.rank != 1; });
    std::string calls;
    for (const OwnedEvent& event : events) {
        calls += fmt::format("{}{} ", info(event->call).name, event->returned() ? "" : "...");
    }
    REQUIRE(
        calls ==
        std::string("MPI_Init MPI_Comm_split mpitap_region_begin MPI_Irecv MPI_Test MPI_Barrier "
                    "MPI_Isend MPI_Waitall mpitap_region_end ") +
            (killed ? "MPI_Bcast... " : "MPI_Bcast MPI_Finalize "));
    CHECK(job.names.at(events[2]->tag) == "exchange");
    CHECK(events[3]->peer == any);
    CHECK(job.comms.at(events[3]->comm).members.expanded() == std::vector{1, 0});
    CHECK(events[4]->repeats() == 5);
    const Record& arrival = events[7].records.at(1);
    CHECK(std::tuple(arrival.request, arrival.peer, arrival.tag, arrival.received_bytes) ==
          std::tuple(events[3]->request, 0, 7, 12));
    // The program is gone, so only a merged file knows its lines.
    CHECK_THAT(job.sites.at(events[9]->site).location,
               Catch::StartsWith(name.ends_with(".mpitap") ? "sample.c:31" : "sample+0x"));
}

}  // namespace
}  // namespace mpitap::test
