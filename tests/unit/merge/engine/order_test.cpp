// The merge against a plain sort, and the job's numbers in place of the ranks'.
#include <random>
#include <tuple>

#include "tests/unit/merge/engine/merged.hpp"

namespace mpitap::test {
namespace {

const std::int64_t origin = RankSpec().start;

/// Writes a job with many ties, and returns its events by rank, thread, depth and sequence.
std::vector<OwnedEvent> write_random_job(const std::string& folder, std::mt19937_64& random) {
    const auto below = [&](std::uint64_t limit) {
        return static_cast<std::int32_t>(random() % limit);
    };
    const std::int32_t ranks = 1 + below(below(4) == 0 ? 40 : 9);
    const std::int32_t spread = 1 + below(2) * below(1000);
    std::vector<OwnedEvent> all;
    for (std::int32_t rank = 0; rank < ranks; ++rank) {
        RankFiles files(folder, {rank, ranks});
        for (std::uint32_t index = 0, streams = 1 + below(4); index < streams; ++index) {
            const StreamId stream{index / 2, index % 2};
            std::int64_t time = 0;
            for (int blocks = below(6); blocks > 0; --blocks) {
                std::vector<Record> block;
                for (int events = 1 + below(30); events > 0; --events) {
                    time += below(spread + 1);
                    OwnedEvent event{rank, stream.thread, {}};
                    event.records.push_back(
                        {.start = time,
                         .end = below(50) == 0 ? never : time + below(5UL * spread),
                         .peer = below(ranks),
                         .tag = static_cast<std::int32_t>(all.size()),
                         .comm = world_comm,
                         .call = Call::Waitall});
                    event.records.resize(below(4) == 0 ? 1 + below(40) : 1,
                                         {.request = random(), .part = Part::completed});
                    all.push_back(event);
                    event.records[0].start += origin;
                    event.records[0].end += event->returned() ? origin : 0;
                    block.insert(block.end(), event.records.begin(), event.records.end());
                }
                files.block(block, stream);
            }
        }
        files.finish();
    }
    return all;
}

TEST_CASE("A merge equals a plain sort, however it is cut up, and so does any window") {
    for (std::uint64_t seed = 0; seed < 40; ++seed) {
        CAPTURE(seed);
        std::mt19937_64 random(seed);
        const Scratch folder;
        std::vector<OwnedEvent> sorted = write_random_job(folder.path(), random);
        std::stable_sort(sorted.begin(), sorted.end(), [](const auto& left, const auto& right) {
            return left->start < right->start;
        });
        const engine::Sizes sizes{1 + random() % 300, 1 + random() % 500, random() % 10,
                                  1 + random() % 100, 1 + random() % 100, 1 + random() % 500,
                                  1 + random() % 30};
        const Merged merged({folder.path()}, sizes);
        REQUIRE((merged.events == sorted));
        REQUIRE(merged.notices().empty());
        with_threads(1, [&] {
            REQUIRE((read_file(Merged({folder.path()}, sizes).outcome.output) ==
                     read_file(merged.outcome.output)));
        });

        const auto from = static_cast<std::int64_t>(random() % (merged.job.duration_ns + 1));
        const Window window{from, from + static_cast<std::int64_t>(random() % 100)};
        std::erase_if(sorted, [&](const OwnedEvent& event) {
            return !window.overlaps({event->start, event->end});
        });
        REQUIRE((events_of(*merged.trace, window) == sorted));
    }
}

TEST_CASE("A thread keeps its order when its clock steps back") {
    const Scratch folder;
    RankFiles files(folder.path(), {0, 1});
    std::vector<Record> first = barriers(origin + 500, 3);
    first[1].start -= 150;
    first[1].end -= 150;
    files.block(first);
    files.block(barriers(origin + 650, 2));
    files.finish();
    std::vector<std::int64_t> starts;
    for (const OwnedEvent& event : Merged(folder).events) {
        starts.push_back(event->start);
        CHECK(event->end >= event->start);
    }
    CHECK(starts == std::vector<std::int64_t>{500, 500, 700, 700, 750});
}

RankList list_of(std::initializer_list<std::int32_t> ranks) { return RankList(ranks); }

TEST_CASE("Communicators get one number, and peers become world ranks") {
    const Scratch folder;
    const RankList even = list_of({2, 0});
    const RankList odd = list_of({3, 1});
    for (std::int32_t rank = 0; rank < 4; ++rank) {
        RankFiles files(folder.path(), {rank, 4});
        const bool is_even = rank % 2 == 0;
        const std::uint32_t half = 1 + rank;  // each rank counts in its own way
        const std::uint32_t bridge = 7;
        Definitions all;
        all.comms = {{half,
                      is_even ? 100U : 101U,
                      CommKind::communicator,
                      world_comm,
                      is_even ? even : odd,
                      {},
                      ""},
                     {bridge, 102, CommKind::communicator, half, is_even ? even : odd,
                      is_even ? odd : even, rank == 3 ? "bridge" : ""}};
        files.define(all);
        files.block({{.start = 2000, .end = 2001, .peer = 0, .comm = half, .call = Call::Sendrecv},
                     {.peer = 0, .comm = bridge, .part = Part::receive_half},
                     {.peer = own_root, .comm = bridge, .part = Part::started},
                     {.peer = any, .comm = half, .part = Part::started},
                     {.peer = 2, .comm = half, .part = Part::completed},
                     {.peer = 1, .comm = 99, .part = Part::completed}});
        files.finish();
    }
    const Merged merged(folder);
    REQUIRE(merged.job.comms.size() == 4);
    CHECK(merged.job.comms[2].name == "bridge");
    CHECK(merged.job.comms[2].parent == 1);
    CHECK(merged.job.comms[3].members == odd);
    for (const OwnedEvent& event : merged.events) {
        const bool is_even = event.rank % 2 == 0;
        const std::uint32_t half = is_even ? 1 : 3;
        std::vector<std::pair<std::uint32_t, std::int32_t>> seen;
        for (const Record& record : event.records) {
            seen.emplace_back(record.comm, record.peer);
        }
        CHECK(seen == decltype(seen){{half, is_even ? 2 : 3},
                                     {2, is_even ? 3 : 2},
                                     {2, event.rank},
                                     {half, any},
                                     {half, unknown_peer},
                                     {no_comm, unknown_peer}});
    }
}

TEST_CASE("Names and sites are shared by their meaning, and files of one name are told apart") {
    const Scratch folder;
    for (std::uint32_t rank = 0; rank < 2; ++rank) {
        RankFiles files(folder.path(), {static_cast<std::int32_t>(rank), 2});
        Definitions all;
        all.names = {{rank, "solve"}, {1 - rank, "setup"}};
        all.modules = {{1, folder / "gone.so", "id", 0, 0}};
        all.sites = {{1 + rank, 0, 0, no_site, "/src/ocean/main.py", 3, "f"},
                     {2 - rank, 0, 0, no_site, "/src/land/main.py", 3, "f"},
                     {3, 0, 0, no_site, "/src/land/only.py", 8, "g"},
                     {4, 1, 0x1234, 3}};
        files.define(all);
        files.block({{.start = 2000,
                      .end = 2000,
                      .tag = static_cast<std::int32_t>(rank),
                      .site = 1 + rank,
                      .call = Call::region_begin},
                     {.start = 3000, .end = 3000, .tag = 77, .site = 4, .call = Call::region_end}});
        files.finish();
    }
    const Merged merged(folder);
    const Job& job = merged.job;
    CHECK(merged.events[0].records == merged.events[1].records);
    CHECK(job.names[merged.events[0]->tag] == "solve");
    CHECK(job.names[merged.events[2]->tag] == "(name lost)");
    CHECK(job.sites[merged.events[0]->site].location == "ocean/main.py:3");
    const Site& offset = job.sites[merged.events[3]->site];
    CHECK(offset.location == "gone.so+0x1234");
    CHECK(job.sites[offset.caller].location == "only.py:8");
    CHECK_THAT(merged.notices(), Catch::Contains("gone.so is not there"));
}

}  // namespace
}  // namespace mpitap::test
