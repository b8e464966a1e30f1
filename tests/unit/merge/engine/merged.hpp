#pragma once

#include <algorithm>
#include <catch2/catch.hpp>
#include <filesystem>

#include "core/support/error.hpp"
#include "core/tables/job_state.hpp"
#include "core/timeline/reader.hpp"
#include "merge/engine/merge.hpp"
#include "merge/engine/open_trace.hpp"
#include "tests/support/events.hpp"
#include "tests/support/rank_files.hpp"
#include "tests/support/scratch.hpp"

namespace mpitap::test {

using index::Trace;

struct OwnedEvent {
    std::int32_t rank = 0;
    std::uint32_t thread = 0;
    std::vector<Record> records;

    const Record* operator->() const { return records.data(); }
    bool operator==(const OwnedEvent&) const = default;
};

inline std::vector<OwnedEvent> events_of(const Trace& trace, Window window = {}) {
    std::vector<OwnedEvent> all;
    read_events(trace, {window, {}}, [&](std::span<const Event> events) {
        for (const Event& event : events) {
            all.push_back(
                {event.rank, event.thread, {event.records().begin(), event.records().end()}});
        }
    });
    return all;
}

/// A folder, merged and read back.
struct Merged {
    explicit Merged(const std::vector<std::string>& folders, const engine::Sizes& sizes = {})
        : outcome(engine::merge_job({folders, scratch / "out.mpitap"}, alone(), sizes)),
          trace(engine::open_trace(outcome.output)),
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
