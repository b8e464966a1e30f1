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

/// What decides whether a call is recorded.
enum class Concern : std::uint8_t {
    call,
    local_call,
    annotation,
    milestone,  // the start and end of MPI, a pause, a resume: recorded even when calls are not
};

/// A thread's state at one depth of nesting. Calls from a callback have a stream of their own,
/// so a stream that is serialized never has an open call.
struct Lane {
    Lane(Thread& owner, StaticVector& vector, RankWriter& writer, std::uint32_t nesting)
        : blank_head{.end = never, .flags = nesting > 0 ? flags::nested : std::uint8_t{0}},
          thread(owner),
          depth(nesting),
          recording(&vector, &writer) {}

    const Record blank_head;
    Thread& thread;
    const void* open_call = nullptr;      // its caller's stack pointer
    const void* fortran_stack = nullptr;  // likewise, of the routine that the call came through
    const void* caller = nullptr;         // the program's return address, for a site's first call
    Call call{};
    bool writes_through = false;  // the process is exiting, so each event goes out at once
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
    Thread(StaticVector& vector, RankWriter& writer) : outermost(*this, vector, writer, 0) {}

    [[nodiscard]] Mode mode(Concern concern) const {
        return modes[static_cast<std::size_t>(concern)];
    }

    // Copies of the recorder's state, as of `epoch`.
    std::uint64_t epoch = 0;
    std::array<Mode, 4> modes{};  // by Concern
    Lane outermost;
    SiteCache sites;
    ThreadLedger ledger;

    std::uint32_t number = 0;
    tsl::robin_map<std::string_view, std::int32_t> names;
    bool was_paused = false;
    std::vector<Record> hidden_regions;  // begun in a pause, and still open
    Thread* next = nullptr;              // in the list of all, which only grows
};

}  // namespace mpitap
