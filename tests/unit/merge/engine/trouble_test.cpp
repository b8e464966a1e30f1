// Files that are missing, cut, empty, damaged, stale or foreign.

#include "core/storage/frame.hpp"
#include "core/storage/launch_note.hpp"
#include "core/support/hash.hpp"
#include "merge/engine/open_trace.hpp"
#include "tests/support/synthetic_job.hpp"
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
            blocks.push_back(block(barriers(spec.start + 1000 * (number + 1), 10)));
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
                      Contains(vast.rank_file() + " has format version 2"));
}

TEST_CASE("A large merged file's damage is known before an analysis reads it") {
    const Scratch folder;
    SyntheticJob({.steps = 10'000}).write(folder / "job");
    const std::string path = engine::merge_job({{folder / "job"}, folder / "job.mpitap"}).output;
    storage::MergedContents contents = storage::read_merged_contents(File(path));
    const storage::ChunkEntry& last = contents.chunks.back();
    const std::uint64_t far = last.offset + last.bytes + (40U << 20);  // past a hole
    File(path, O_WRONLY).write(far, storage::merged_file_end(contents.job, contents.chunks, far));
    File(path, O_WRONLY).write(contents.chunks[1].offset + 100, "damage");

    const std::unique_ptr<Trace> trace = engine::open_trace(path);
    REQUIRE(trace->job().ranks[0].gaps.empty());
    trace->find_damage();
    CHECK(trace->job().ranks[0].gaps.size() == 1);
    CHECK(trace->job().events == contents.job.events - contents.chunks[1].events);
}

TEST_CASE("A merged file that is damaged or cut gives what is intact, and counts the rest") {
    const Scratch folder;
    write_job(folder.path(), {});
    const Merged whole({folder.path()}, {.chunk = 10});
    const std::string bytes = read_file(whole.outcome.output);
    const std::vector<storage::ChunkEntry> chunks =
        storage::read_merged_contents(File(whole.outcome.output)).chunks;
    REQUIRE(chunks.size() == 6);
    const std::string path = folder / "copy.mpitap";
    for (std::size_t offset = storage::preamble_bytes; offset < bytes.size(); offset += 13) {
        CAPTURE(offset);
        std::vector<OwnedEvent> around = whole.events;
        std::vector<OwnedEvent> before;
        for (auto chunk = chunks.begin(); chunk != chunks.end(); ++chunk) {
            const auto first = 10 * (chunk - chunks.begin());
            if (offset - chunk->offset < chunk->bytes) {
                around.erase(around.begin() + first, around.begin() + first + 10);
            } else if (offset > chunk->offset) {
                before.assign(whole.events.begin(), whole.events.begin() + first + 10);
            }
        }
        const auto check = [&](const std::vector<OwnedEvent>& expected) {
            const std::unique_ptr<Trace> trace = engine::open_trace(path);
            const std::vector<Gap> gaps = trace->job().ranks[0].gaps;
            REQUIRE((events_of(*trace) == expected));
            REQUIRE(trace->job().events == expected.size());
            REQUIRE(gaps.empty() == (expected.size() == 60));
        };
        write_file(path, bytes);
        damage(path, offset);
        check(around);
        write_file(path, bytes.substr(0, offset));
        if (offset < chunks[0].offset) {
            REQUIRE_THROWS_WITH(engine::open_trace(path),
                                Contains("cut or damaged where it describes the job"));
        } else {
            check(before);
        }
    }
    write_version(path, storage::format_version + 1);
    CHECK_THROWS_WITH(engine::open_trace(path), Contains("has format version 2"));
}

TEST_CASE("An exception from a visitor ends the reading") {
    const Scratch folder;
    write_job(folder.path(), {});
    const Merged merged({folder.path()}, {.chunk = 1});
    CHECK_THROWS_WITH(
        merged.trace->read({}, [](auto) { throw Error(ErrorKind::system, "enough"); }), "enough");
}

}  // namespace
}  // namespace mpitap::test
