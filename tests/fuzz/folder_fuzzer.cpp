// Merges a folder of rank files and vector files, and checks that the result reads back whole.
//
// The input is those files one after another. A vector is mostly padding, so here it has
// `header_bytes` of its first page and `segment_bytes` of each later one.
#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "core/storage/rank_file.hpp"
#include "core/storage/vector_file.hpp"
#include "core/support/error.hpp"
#include "core/tables/job_state.hpp"
#include "merge/engine/prepare.hpp"
#include "tests/fuzz/promises.hpp"
#include "tests/support/events.hpp"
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
    std::filesystem::create_directory(folder / "job");
    for (int number = 0; !input.empty() && number < most_files; ++number) {
        const std::string_view bytes =
            input.substr(0, std::min(input.find(storage::rank_file_magic, 1),
                                     input.find(storage::vector_file_magic, 1)));
        if (bytes.starts_with(storage::vector_file_magic)) {
            write_vector(folder / fmt::format("job/{}{}", number, storage::vector_file_extension),
                         bytes);
        } else {
            write_file(folder / fmt::format("job/{}{}", number, storage::rank_file_extension),
                       bytes);
        }
        input.remove_prefix(bytes.size());
    }
}

void merge_and_check(const Scratch& folder) {
    const discover::Workspace workspace(folder.path());
    engine::MergeWork outcome;
    try {
        const engine::Sizes small{.least_slice = 16,
                                  .slice = 16,
                                  .slice_per_rank = 4,
                                  .chunk = 8,
                                  .block = 8,
                                  .bucket = 32,
                                  .patience = 4};
        outcome = engine::prepare({folder / "job"}, workspace, small, engine::Output::kept).work;
        engine::write_trace(outcome, alone());
    } catch (const Error&) {
        return;
    }
    const auto trace = std::make_unique<index::Trace>(File(outcome.output));
    check_timeline(*trace, {});
    std::uint64_t events = 0;
    read_events(*trace, {}, [&](std::span<const Event> some) { events += some.size(); });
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
    mpitap::with_threads(1, [&] { mpitap::test::merge_and_check(folder); });
    return 0;
}
