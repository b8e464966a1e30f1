// What the merge stores for later: open state, levels of detail, and the directory of sections.
#include <catch2/catch.hpp>
#include <random>

#include "core/storage/job_section.hpp"
#include "core/timeline/reader.hpp"
#include "tests/support/operations.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/trace_builder.hpp"
#include "tests/unit/core/matching/simulated_mpi.hpp"

namespace mpitap::test {
namespace {

TEST_CASE("operations are the same wherever the slices are cut") {
    const Simulation options =
        GENERATE(Simulation{}, Simulation{.pauses = true, .killed = true},
                 Simulation{.ranks = 2, .threads = 3}, Simulation{.gaps = true});
    for (std::uint64_t seed = 0; seed < 15; ++seed) {
        CAPTURE(seed);
        const SimulatedMpi mpi(options, seed);
        const auto cut = mpi.trace(tiny_sizes(1 + seed * 5));
        REQUIRE(cut->outline().slices.size() > 2);
        REQUIRE((operations_of(*cut) == operations_of(*mpi.trace({}))));
    }
}

TEST_CASE("a window reads only its own slices, and those that end what is open in it") {
    TraceBuilder job(1);
    const Posted request = job.rank(0).irecv(500, 501, 0);
    for (std::int64_t time = 0; time < 1000; time += 10) {
        job.rank(0).collective(Call::Barrier, time + 2, time + 5);
    }
    job.rank(0).wait(900, 901, {request});
    const auto trace = job.build();
    const auto slices_for = [&](Window window) {
        std::vector<std::size_t> numbers;
        for (const auto& slice : timeline::slices_of(*trace, {*trace, {window, {}}}, true)) {
            numbers.push_back(slice.number);
        }
        return numbers;
    };
    const index::Outline& outline = trace->outline();
    CHECK(slices_for({203, 204}) == std::vector{outline.slice_at(203)});
    CHECK(slices_for({603, 604}) == std::vector{outline.slice_at(603), outline.slice_at(900)});
}

TEST_CASE("each level of detail gives the shares of time that the calls have") {
    constexpr std::int64_t period = 1024;
    TraceBuilder job(2);
    for (std::int64_t time = 0; time < 4096 * period; time += period) {
        // The receiver waits for a quarter of the time, and receives for an eighth.
        job.rank(0).recv(time, time + 384, 1);
        job.rank(1).send(time + 256, time + 320, 0);
    }
    const auto trace = job.build({});
    const auto share = [](const index::LevelBin& bin, index::Category category) {
        return bin.shares[static_cast<std::size_t>(category)];
    };
    CHECK_FALSE(trace->level(0, period));
    for (const std::int64_t bin_ns : {128 * period, 512 * period, 2048 * period}) {
        const index::DetailLevel level = trace->level(0, bin_ns).value();
        CHECK(std::int64_t{1} << level.entry.shift > bin_ns / 4);
        for (std::size_t bin = 0; bin < level.entry.bins; ++bin) {
            REQUIRE(share(level.at(bin, 0), index::Category::waiting) == 64);
            REQUIRE(share(level.at(bin, 0), index::Category::message) == 32);
            REQUIRE(share(level.at(bin, 1), index::Category::message) == 16);
            REQUIRE(level.at(bin, 0).longest == 9);
        }
    }
}

TEST_CASE("a section that the reader does not know is skipped") {
    const Scratch folder;
    const std::array<storage::Section, 2> sections{{{"from the future", "?"}, {"known", "yes"}}};
    const std::array<storage::BulkSection, 1> bulk{{{"more of it", 5}}};
    const storage::FileEnds ends = storage::lay_out_sections(sections, bulk);
    write_file(folder / "file", ends.start + "12345" + ends.end);
    const File file(folder / "file");
    const storage::Directory directory(file);
    CHECK(directory.read("known") == "yes");
    CHECK(directory.find("more of it").value().offset == ends.start.size());
    CHECK_FALSE(directory.read("absent"));
}

}  // namespace
}  // namespace mpitap::test
