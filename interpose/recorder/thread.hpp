#pragma once

#include <tsl/robin_map.h>

#include <memory>
#include <string_view>
#include <vector>

#include "interpose/ledger/folds.hpp"
#include "interpose/ledger/ledger.hpp"
#include "interpose/recorder/sites.hpp"
#include "interpose/recorder/stream.hpp"

namespace mpitap {

/// What becomes of a call.
enum class Mode : std::uint8_t {
    recorded,
    counted,  // in a pause
    ignored,
};

/// A thread's state at one depth of nesting. Calls from a callback have a stream of their own,
/// so a stream that is serialized never has an open call.
struct Lane {
    Lane(StaticVector& vector, RankWriter& writer, std::uint32_t nesting)
        : depth(nesting), recording(&vector, &writer) {}

    const void* open_call = nullptr;  // its place on the stack
    Call call{};
    std::uint32_t depth;
    Stream recording;
    Stream discarding{nullptr, nullptr};
    Folds folds;
    // Scratch space of a wait.
    std::vector<Request*> claims;
    std::vector<std::uint64_t> numbers;
    std::vector<std::uint64_t> statuses;
    std::unique_ptr<Lane> inner;
};

/// A thread that has called the tracer. When it exits, the next new thread takes this over.
struct Thread {
    Thread(StaticVector& vector, RankWriter& writer) : outermost(vector, writer, 0) {}

    // Copies of the recorder's state, as of `epoch`.
    std::uint64_t epoch = 0;
    Mode calls = Mode::ignored;
    Mode local_calls = Mode::ignored;
    Mode annotations = Mode::ignored;
    bool writes_through = false;  // the process is exiting, so each event goes out at once

    SiteCache sites;
    Lane outermost;
    ThreadLedger ledger;

    std::uint32_t number = 0;
    tsl::robin_map<std::string_view, std::int32_t> names;
    bool was_paused = false;
    std::vector<Record> hidden_regions;  // begun in a pause, and still open
    Thread* next = nullptr;              // in the list of all, which only grows
};

}  // namespace mpitap
