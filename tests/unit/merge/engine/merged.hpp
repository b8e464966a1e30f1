#pragma once

#include <algorithm>
#include <catch2/catch.hpp>
#include <filesystem>

#include "core/storage/merged_file.hpp"
#include "core/support/error.hpp"
#include "core/tables/job_state.hpp"
#include "merge/engine/merge.hpp"
#include "merge/engine/passes.hpp"
#include "tests/support/rank_files.hpp"
#include "tests/support/scratch.hpp"

namespace mpitap::test {

struct OwnedEvent {
    std::int32_t rank = 0;
    std::uint32_t thread = 0;
    std::vector<Record> records;

    const Record* operator->() const { return records.data(); }
    bool operator==(const OwnedEvent&) const = default;
};

inline std::vector<OwnedEvent> events_of(const Trace& trace, Window window = {}) {
    std::vector<OwnedEvent> all;
    trace.read(window, [&](std::span<const Event> events) {
        for (const Event& event : events) {
            all.push_back(
                {event.rank, event.thread, {event.records().begin(), event.records().end()}});
        }
    });
    return all;
}

/// A folder, merged and read back.
struct Merged {
    explicit Merged(const std::vector<std::string>& folders, const engine::Sizes& sizes = {},
                    int threads = 0)
        : outcome(engine::merge_job({folders, scratch / "out.mpitap", threads},
                                    *workers::work_alone(), sizes)),
          trace(storage::open_merged_file(outcome.output)),
          events(events_of(*trace)),
          job(trace->job()) {
        REQUIRE(events.size() == job.events);
    }

    explicit Merged(const Scratch& folder) : Merged(std::vector{folder.path()}) {}

    [[nodiscard]] std::string notices() const {
        std::string text;
        for (const auto& sentences : {outcome.notices, missing_notices(job)}) {
            for (const std::string& sentence : sentences) {
                text += sentence + "\n";
            }
        }
        return text;
    }

    Scratch scratch;
    engine::MergeOutcome outcome;
    std::unique_ptr<Trace> trace;
    std::vector<OwnedEvent> events;
    const Job& job;
};

}  // namespace mpitap::test
