// Reads a merged file, and relies on all that Trace promises.
#include <cstdlib>

#include "core/storage/merged_file.hpp"
#include "core/support/error.hpp"
#include "core/tables/job_state.hpp"
#include "tests/support/scratch.hpp"

namespace mpitap::test {
namespace {

void require(bool promise) {
    if (!promise) {
        std::abort();
    }
}

void check(const Event& event, const Job& job) {
    const RankInfo& rank = job.ranks.at(event.rank);
    require(event.thread < rank.threads && rank.host < job.hosts.size());
    require(event->end >= event->start && !info(event->call).name.empty());
    require(!event->is_annotation() || (event->tag >= 0 && event->tag < std::ssize(job.names)));
    for (const Record& record : event.records()) {
        require(record.peer >= unknown_peer && record.peer < std::ssize(job.ranks));
        require(record.comm == no_comm || record.comm < job.comms.size());
        for (std::uint32_t site = record.site; site != no_site;) {
            site = job.sites.at(site).caller;
        }
    }
}

void read_all(const Trace& trace) {
    const Job& job = trace.job();
    for (const Window window : {Window(), Window{job.duration_ns / 3, job.duration_ns / 2}}) {
        std::int64_t start = 0;
        trace.read(window, [&](std::span<const Event> events) {
            for (const Event& event : events) {
                require(event->start >= start && window.overlaps(*event.head));
                start = event->start;
                check(event, job);
            }
        });
    }
    require(!job_ending(job).sentence.empty() && missing_notices(job).size() < 20);
}

}  // namespace
}  // namespace mpitap::test

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    static const mpitap::test::Scratch folder;
    const std::string path = folder / "input.mpitap";
    mpitap::test::write_file(path, {data, size});
    try {
        mpitap::test::read_all(*mpitap::storage::open_merged_file(path));
    } catch (const mpitap::Error&) {
        // Refusing is right.
    }
    return 0;
}
