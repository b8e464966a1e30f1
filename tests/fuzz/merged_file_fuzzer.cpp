// Reads a merged file of any format version.
#include <cstdlib>

#include "core/support/error.hpp"
#include "core/tables/job_state.hpp"
#include "merge/engine/open_trace.hpp"
#include "tests/fuzz/promises.hpp"
#include "tests/support/events.hpp"
#include "tests/support/scratch.hpp"

namespace mpitap::test {
namespace {

void read_all(const index::Trace& trace) {
    const Job& job = trace.job();
    for (const Window window : {Window(), Window{job.duration_ns / 3, job.duration_ns / 2}}) {
        std::int64_t start = 0;
        check_timeline(trace, window);
        read_events(trace, {window, {}}, [&](std::span<const Event> events) {
            for (const Event& event : events) {
                require(event->start >= start && window.overlaps({event->start, event->end}));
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
        mpitap::with_threads(1, [&] { mpitap::test::read_all(*mpitap::engine::open_trace(path)); });
    } catch (const mpitap::Error&) {
        // Refusing is right.
    }
    return 0;
}
