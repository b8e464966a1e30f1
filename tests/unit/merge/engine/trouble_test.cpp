// Files that are missing, cut, empty, damaged, stale or foreign.

#include "core/storage/frame.hpp"
#include "core/storage/launch_note.hpp"
#include "core/support/hash.hpp"
#include "merge/engine/open_trace.hpp"
#include "tests/support/events.hpp"
#include "tests/support/paths.hpp"
#include "tests/support/synthetic_job.hpp"
#include "tests/support/trace_builder.hpp"
#include "tests/unit/merge/engine/merged.hpp"

namespace mpitap::test {
namespace {

namespace fs = std::filesystem;
using Catch::Contains;

constexpr std::int64_t minute = 60'000'000'000;

/// A rank that has written three blocks of ten events.
struct Rank : RankFiles {
    Rank(const std::string& folder, const RankSpec& spec) : RankFiles(folder, spec) {
        for (int number = 0; number < 3; ++number) {
            blocks.push_back(block(barriers(spec.start + 1000L * (number + 1), 10)));
        }
    }

    std::vector<storage::Extent> blocks;
};

void write_job(const std::string& folder, RankSpec spec,
               std::initializer_list<int> ranks = {0, 1}) {
    for (const int rank : ranks) {
        spec.rank = rank;
        Rank(folder, spec).finish();
    }
}

void write_version(const std::string& path, std::uint32_t version) {
    File(path, O_WRONLY).write(8, std::string(bytes_of(version)).append(bytes_of(~version)));
}

TEST_CASE("Missing ranks are named, rank 0 too, and so is an empty file") {
    const Scratch folder;
    write_job(folder.path(), {.world_size = 4}, {1, 2});
    write_file(folder / "rank-3-abc.events", "");
    const Merged merged(folder);
    CHECK(merged.job.events == 60);
    CHECK(merged.job.command == std::vector<std::string>{"/home/user/app"});
    CHECK_THAT(merged.notices(),
               Contains("no trace of ranks 0,3") && Contains("rank-3-abc.events is empty"));
}

TEST_CASE(
    "Whichever byte of a rank file is damaged, the other blocks are kept and the loss is told") {
    const Scratch folder;
    write_job(folder.path(), {}, {0});
    Rank rank(folder.path(), {1});
    rank.finish();
    for (std::uint64_t offset = 0; offset < fs::file_size(rank.rank_file()); offset += 7) {
        CAPTURE(offset);
        damage(rank.rank_file(), offset);
        const Merged merged(folder);
        damage(rank.rank_file(), offset);
        const auto hit = std::find_if(
            rank.blocks.begin(), rank.blocks.end(),
            [&](storage::Extent block) { return offset - block.offset < block.bytes; });
        const RankInfo& info = merged.job.ranks[1];
        REQUIRE(info.events == (hit == rank.blocks.end() ? 30 : 20));
        REQUIRE(merged.job.hosts.size() == 1);
        REQUIRE(merged.outcome.spent_files.empty());
        REQUIRE_THAT(merged.notices(), Contains(rank.rank_file() + " is cut or damaged"));
        if (hit != rank.blocks.end()) {
            REQUIRE(info.gaps.size() == 1);
            REQUIRE(info.gaps[0].events ==
                    (hit == rank.blocks.end() - 1 ? std::nullopt : std::optional(10U)));
        } else if (offset < rank.blocks[0].offset) {
            REQUIRE(info.gaps.empty());
        }
    }
}

TEST_CASE("Wherever a rank file is cut, its whole blocks are kept and its end is unknown") {
    const Scratch folder;
    write_job(folder.path(), {}, {0});
    Rank rank(folder.path(), {1});
    for (std::uint64_t size = fs::file_size(rank.rank_file()); size >= rank.blocks[0].offset;
         size -= 11) {
        CAPTURE(size);
        fs::resize_file(rank.rank_file(), size);
        const Merged merged(folder);
        const auto whole = std::count_if(
            rank.blocks.begin(), rank.blocks.end(),
            [&](storage::Extent block) { return block.offset + block.bytes <= size; });
        REQUIRE(merged.job.ranks[1].events == static_cast<std::uint64_t>(10 * whole));
        REQUIRE(merged.job.ranks[1].gaps.at(0).to_ns == never);
        REQUIRE(job_ending(merged.job).state == JobState::unknown);
    }
}

TEST_CASE("The vector completes a killed rank, and nothing is repeated") {
    const Scratch folder;
    Rank rank(folder.path(), {0, 1});
    storage::write_launch_note(folder.path(), {{"mpiexec"}, 137, {}});
    std::vector<Record> tail = barriers(4000, 15);
    tail.back().end = never;
    std::uint64_t events = 35;
    SECTION("after a flush") { rank.write_vector({{{}, 30, {tail.begin() + 10, tail.end()}}}); }
    SECTION("where the rank file has a part of it") { rank.write_vector({{{}, 20, tail}}); }
    SECTION("twice") { rank.write_vector({{{}, 20, tail}, {{}, 34, {tail.back()}}}); }
    SECTION("in the middle of a flush") {
        rank.write_vector({{{}, 20, tail}});
        fs::resize_file(rank.rank_file(), rank.blocks[2].offset + 30);
    }
    SECTION("without the rank file") {
        rank.write_vector({{{}, 20, tail}});
        fs::remove(rank.rank_file());
        events = 15;
    }
    const Merged merged(folder);
    REQUIRE(merged.events.size() == events);
    for (std::size_t event = 0; event < events; ++event) {
        CHECK(merged.events[event]->start ==
              4400 - 100 * static_cast<std::int64_t>(events - 1 - event));
    }
    CHECK_FALSE(merged.events.back()->returned());
    CHECK(merged.notices() ==
          (events == 35 ? ""
                        : "20 calls of rank 0 are lost, in 1 gap; 'mpitap info' lists where.\n"));
    CHECK(job_ending(merged.job).sentence ==
          "The job died: rank 0 stopped without finalizing. The launcher returned 137.");
}

TEST_CASE("A damaged vector costs only what follows the damage") {
    const Scratch folder;
    Rank rank(folder.path(), {0, 1});
    rank.write_vector({{{}, 30, barriers(5000, 5)}});
    const std::uint64_t third = storage::vector_page_bytes + 3 * sizeof(Record);
    std::uint64_t events = 32;
    SECTION("cut") { fs::resize_file(rank.vector_file(), third + 5); }
    SECTION("a wild time") { damage(rank.vector_file(), third + 7); }
    SECTION("its header") {
        damage(rank.vector_file(), 0);
        events = 30;
    }
    const Merged merged(folder);
    CHECK(merged.job.events == events);
    CHECK(merged.job.duration_ns < 10'000);
    CHECK(merged.job.ranks[0].gaps.size() == 1);
    CHECK_THAT(merged.notices(), Contains(rank.vector_file()));
    CHECK(merged.outcome.spent_files.empty());
}

TEST_CASE("Of several jobs the newest is taken, and never mixed with the others") {
    const Scratch folder;
    RankSpec newer{.start = minute};
    std::string place = folder / "old";
    SECTION("another key") {
        newer.key = "another";
        place = folder / "new";
    }
    SECTION("the same key, later") {}
    SECTION("the same key, later and on another host") { newer.host = "node1"; }
    SECTION("the same key and time, but another size") { newer = {.world_size = 3, .start = 1001}; }
    write_job(folder / "old", {});
    write_job(place, newer);
    write_job(folder / "child", {.key = "child", .start = 2 * minute, .spawned = true});
    const Merged merged(folder);
    CHECK(merged.job.events == 60);
    CHECK(merged.job.start_wall_ns % (10 * minute) ==
          (1'700'000'000'000'000'000 + newer.start) % (10 * minute));
    CHECK_THAT(merged.notices(), Contains("another: ") &&
                                     Contains(folder / "old (app, 2 processes") &&
                                     Contains("spawned app"));
    engine::remove_spent_files(merged.outcome);
    CHECK(std::distance(fs::directory_iterator(folder / "old"), {}) == 2);
    CHECK_FALSE(fs::exists(folder / "new"));
}

TEST_CASE("A stale file does not stand in for a missing rank") {
    const Scratch folder;
    write_job(folder.path(), {}, {0});
    write_job(folder.path(), {.start = minute}, {1});
    const Merged merged(folder);
    CHECK_FALSE(merged.job.ranks[0].present);
    CHECK(merged.job.ranks[1].present);
}

TEST_CASE("One job may lie in several folders, twice, and on hosts whose clocks disagree") {
    const Scratch folder;
    write_job(folder / "a/job", {}, {0});
    write_job(folder / "b/job", {.host = "node1", .start = 60 * minute}, {1});
    fs::copy(folder / "a/job", folder / "b/job");
    const Merged merged({folder / "a", folder / "b", folder / "a/job"});
    CHECK(merged.job.events == 60);
    CHECK(merged.job.hosts.size() == 2);
    CHECK(merged.outcome.notices.empty());
}

TEST_CASE("Two jobs that cannot be told apart are refused") {
    const Scratch folder;
    write_job(folder.path(), {});
    write_job(folder.path(), {.host = GENERATE("node0", "node1"), .start = 1500});
    CHECK_THROWS_WITH(Merged(folder), Contains("cannot be told apart"));
}

TEST_CASE("A process that only inherited a rank's environment is no rank") {
    const Scratch folder;
    write_job(folder.path(), {.world_size = 3});
    RankFiles(folder.path(), {.rank = 1, .world_size = 3, .start = 1500, .confirmed = false})
        .finish({Ending::exited, 0});
    RankFiles in_init(folder.path(), {.rank = 2, .world_size = 3, .confirmed = false});
    in_init.write_vector({{{}, 0, {{.start = 1100, .end = never, .call = Call::Init}}}});
    const Merged merged(folder);
    CHECK(merged.job.events == 61);
    CHECK(merged.notices() == "Left out 1 process that called MPI but never became a rank.\n");
}

TEST_CASE("The wrong launcher is noticed") {
    const Scratch folder;
    for (int process = 0; process < 3; ++process) {
        write_job(folder.path(), {.world_size = 1, .start = 1000 + process}, {0});
    }
    CHECK_THAT(Merged(folder).notices(),
               Contains("3 processes of one launch each ran as a job of one rank"));
}

TEST_CASE("What is no trace, is too new or claims too much is refused by name") {
    const Scratch folder;
    CHECK_THROWS_WITH(Merged(folder), Contains("no traced job in " + folder.path()));
    CHECK_THROWS_WITH(Merged({folder / "none"}), Contains("none: No such file"));
    CHECK_THROWS_WITH(engine::open_trace(folder / "none"), Contains("none: No such file"));
    write_file(folder / "noise.events", "something else");
    CHECK_THROWS_WITH(Merged(folder), Contains("noise.events holds nothing intact"));
    CHECK_THROWS_WITH(engine::open_trace(folder / "noise.events"),
                      Contains("is not an mpitap trace"));

    const Rank vast(folder / "vast", {0, 1 << 24});
    CHECK_THROWS_WITH(Merged({folder / "vast"}), Contains("claims a job of 16,777,216 ranks"));
    CHECK_THROWS_WITH(engine::open_trace(vast.rank_file()), Contains("give its folder"));
    write_version(vast.rank_file(), storage::format_version + 1);
    CHECK_THROWS_WITH(Merged({folder / "vast"}),
                      Contains(vast.rank_file() + " has format version 3"));
}

/// Where each chunk is in the file.
std::vector<index::ChunkEntry> chunks_of(const std::string& path) {
    std::vector<index::ChunkEntry> chunks = engine::open_trace(path)->outline().chunks;
    const File file(path);
    for (index::ChunkEntry& chunk : chunks) {
        chunk.offset += storage::Directory(file).find(index::chunks_section).value().offset;
    }
    return chunks;
}

TEST_CASE("A large merged file's damage is known before the slices are read") {
    const Scratch folder;
    SyntheticJob({.steps = 50'000}).write(folder / "job");
    const engine::MergeOutcome merged = engine::merge_job({{folder / "job"}, folder / "out"});
    const index::ChunkEntry second = chunks_of(merged.output).at(1);
    File(merged.output, O_WRONLY).write(second.offset + 100, "damage");
    fs::resize_file(merged.output, index::checked_at_once_bytes + 1);

    const std::unique_ptr<Trace> trace = engine::open_trace(merged.output);
    REQUIRE(trace->job().ranks[second.first_rank].gaps.empty());
    timeline::slices_of(*trace, {*trace, {}}, true);
    CHECK(trace->job().ranks[second.first_rank].gaps.size() == 1);
    CHECK(trace->job().events == merged.job.events - second.events);
}

TEST_CASE("Two merged files that were joined into one are refused") {
    const Scratch folder;
    const auto fixture = [](int version) {
        return read_file(
            source_path("tests/fixtures/version-" + std::to_string(version) + "/finished.mpitap"));
    };
    write_file(folder / "both", fixture(GENERATE(1, 2)) + fixture(GENERATE(1, 2)));
    CHECK_THROWS_WITH(engine::open_trace(folder / "both"), Contains("holds several traces"));
}

TEST_CASE("A merged file that is damaged or cut gives what is intact, and counts the rest") {
    const Scratch folder;
    write_job(folder.path(), {});
    const Merged whole({folder.path()}, tiny_sizes(20));
    const std::string bytes = read_file(whole.outcome.output);
    const std::vector<index::ChunkEntry> chunks = chunks_of(whole.outcome.output);
    REQUIRE(chunks.size() >= 6);
    const std::string path = folder / "copy.mpitap";
    const auto check_without = [&](const auto& is_lost) {
        std::vector<OwnedEvent> expected = whole.events;
        for (const index::ChunkEntry& chunk : chunks) {
            std::erase_if(expected, [&](const OwnedEvent& event) {
                return is_lost(chunk) && event.rank >= chunk.first_rank &&
                       event.rank < chunk.end_rank() &&
                       whole.trace->outline().slice_at(event->start) == chunk.slice;
            });
        }
        const std::unique_ptr<Trace> trace = engine::open_trace(path);
        const Job job = trace->job();
        REQUIRE((events_of(*trace) == expected));
        REQUIRE(job.events == expected.size());
        REQUIRE((job.ranks[0].gaps.empty() && job.ranks[1].gaps.empty()) ==
                std::none_of(chunks.begin(), chunks.end(), is_lost));
    };
    for (std::size_t offset = storage::preamble_bytes; offset < bytes.size(); offset += 13) {
        CAPTURE(offset);
        write_file(path, bytes);
        damage(path, offset);
        check_without([&](auto& chunk) { return offset - chunk.offset < chunk.bytes; });
        write_file(path, bytes.substr(0, offset));
        if (offset < chunks[0].offset) {
            REQUIRE_THROWS_WITH(engine::open_trace(path),
                                Contains("cut or damaged where it describes the job"));
        } else {
            check_without([&](auto& chunk) { return offset < chunk.offset + chunk.bytes; });
        }
    }
    write_version(path, storage::format_version + 1);
    CHECK_THROWS_WITH(engine::open_trace(path), Contains("has format version 3"));
}

}  // namespace
}  // namespace mpitap::test
