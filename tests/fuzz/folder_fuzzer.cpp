// Merges a folder of rank files and vector files, and checks that the result reads back whole.
//
// The input is those files one after another. A vector is mostly padding, so here it has
// `header_bytes` of its first page and `segment_bytes` of each later one.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>

#include "core/storage/rank_file.hpp"
#include "core/storage/vector_file.hpp"
#include "core/support/error.hpp"
#include "core/tables/job_state.hpp"
#include "merge/engine/merge.hpp"
#include "merge/engine/prepare.hpp"
#include "merge/workers/parallel.hpp"
#include "tests/support/scratch.hpp"

namespace mpitap::test {
namespace {

void write_vector(const std::string& path, std::string_view bytes) {
    constexpr std::size_t header_bytes = 128;
    constexpr std::size_t segment_bytes = 4096;
    const File file(path, O_WRONLY | O_CREAT);
    for (std::size_t page = 0; !bytes.empty(); ++page) {
        const std::string_view piece = bytes.substr(0, page == 0 ? header_bytes : segment_bytes);
        file.write(page * storage::vector_page_bytes, piece);
        bytes.remove_prefix(piece.size());
    }
}

void write_files(const Scratch& folder, std::string_view input) {
    constexpr int most_files = 8;
    for (int number = 0; !input.empty() && number < most_files; ++number) {
        const std::string_view bytes =
            input.substr(0, std::min(input.find(storage::rank_file_magic, 1),
                                     input.find(storage::vector_file_magic, 1)));
        if (bytes.starts_with(storage::vector_file_magic)) {
            write_vector(folder / fmt::format("{}{}", number, storage::vector_file_extension),
                         bytes);
        } else {
            write_file(folder / fmt::format("{}{}", number, storage::rank_file_extension), bytes);
        }
        input.remove_prefix(bytes.size());
    }
}

void merge_and_check(const Scratch& folder) {
    const discover::Workspace workspace(folder.path());
    engine::MergeOutcome outcome;
    try {
        const engine::Sizes small{
            .resident = 64, .group = 32, .slice = 64, .chunk = 256, .run_chunk = 16};
        outcome = engine::merge_prepared(
            engine::prepare(discover::find_processes({folder.path()}), workspace, small),
            *workers::work_alone());
    } catch (const Error&) {
        return;
    }
    const std::unique_ptr<Trace> trace = storage::open_merged_file(outcome.output);
    std::uint64_t events = 0;
    trace->read({}, [&](std::span<const Event> some) { events += some.size(); });
    if (events != outcome.job.events ||
        missing_notices(trace->job()) != missing_notices(outcome.job) ||
        job_ending(trace->job()).sentence != job_ending(outcome.job).sentence) {
        std::abort();
    }
}

}  // namespace
}  // namespace mpitap::test

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
    const mpitap::test::Scratch folder;
    mpitap::test::write_files(folder, {data, size});
    mpitap::workers::with_threads(1, [&] { mpitap::test::merge_and_check(folder); });
    return 0;
}
