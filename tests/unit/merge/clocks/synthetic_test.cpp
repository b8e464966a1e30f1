#include <catch2/catch.hpp>
#include <filesystem>
#include <map>

#include "core/storage/rank_file.hpp"
#include "tests/support/scratch.hpp"
#include "tests/support/synthetic_job.hpp"

namespace mpitap::test {
namespace {

TEST_CASE("in a synthetic job every message is received, and after it is sent") {
    const Pattern pattern = GENERATE(Pattern::pingpong, Pattern::stencil, Pattern::all_to_all,
                                     Pattern::master_workers, Pattern::one_way, Pattern::all_pairs);
    const SyntheticOptions options{.pattern = pattern, .ranks = GENERATE(2, 7, 12), .steps = 300};
    using Channel = std::tuple<std::int32_t, std::int32_t, std::int32_t>;
    std::map<Channel, std::vector<std::int64_t>> sent;
    std::map<Channel, std::vector<std::int64_t>> received;
    bool in_order = true;
    for (std::int32_t rank = 0; rank < options.ranks; ++rank) {
        Record head;
        SyntheticJob(options).true_events(rank, [&](std::span<Record> records) {
            for (const Record& record : records) {
                if (record.part == Part::head) {
                    in_order = in_order && head.end <= record.start && record.start < record.end;
                    head = record;
                }
                if (info(record.call).is_collective()) {
                    for (std::int32_t other = 0; other < options.ranks; ++other) {
                        sent[{rank, other, absent}].push_back(head.start);
                        received[{other, rank, absent}].push_back(head.end);
                    }
                } else if (record.sent_bytes >= 0) {
                    sent[{rank, record.peer, record.tag}].push_back(head.start);
                } else if (record.received_bytes >= 0) {
                    received[{record.peer, rank, record.tag}].push_back(head.end);
                }
            }
        });
    }
    CHECK(in_order);
    REQUIRE(sent.size() == received.size());
    for (const auto& channel : sent) {
        const std::vector<std::int64_t>& ends = received[channel.first];
        REQUIRE(std::equal(channel.second.begin(), channel.second.end(), ends.begin(), ends.end(),
                           [&](std::int64_t start, std::int64_t end) {
                               return start + options.latency_ns <= end;
                           }));
    }
}

TEST_CASE("a synthetic job's files hold the calls that were asked for") {
    SyntheticOptions options{.pattern = Pattern::stencil, .ranks = 4, .hosts = 2};
    options.steps = steps_for_calls(options, 36'400);
    const Scratch folder;
    REQUIRE(SyntheticJob(options).write(folder.path()) == 36'400 + 2 * 4);
    std::uint64_t events = 0;
    int terminations = 0;
    for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
        storage::scan_rank_file(
            File(entry.path()),
            {[](Process&&) {}, [&](Definitions&& all) { terminations += !!all.termination; },
             [&](const BlockInfo& block, storage::Extent) { events += block.events; },
             [](storage::Extent, bool) { FAIL("damaged"); }});
    }
    CHECK(events == 36'408);
    CHECK(terminations == 4);
}

}  // namespace
}  // namespace mpitap::test
