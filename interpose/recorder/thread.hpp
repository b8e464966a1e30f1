#pragma once

#include <tsl/robin_map.h>

#include <memory>
#include <string_view>
#include <vector>

#include "interpose/ledger/folds.hpp"
#include "interpose/ledger/ledger.hpp"
#include "interpose/recorder/sites.hpp"
#include "interpose/recorder/stack_extent.hpp"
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
    std::vector<Request*> claims;  // null but for those that the open call holds
    std::vector<std::uint64_t> numbers;
    std::vector<std::uint64_t> statuses;
    std::unique_ptr<Lane> inner;
};

/// A thread of the trace. When the program's thread exits, the next new one takes this over.
struct Thread {
    Thread(StaticVector& vector, RankWriter& writer) : outermost(*this, vector, writer, 0) {}

    [[nodiscard]] Mode mode(Concern concern) const {
        return modes[static_cast<std::size_t>(concern)];
    }

    /// The first lane with an open call that `test` accepts, here or among the fibres; or null.
    template <typename Test>
    Lane* find_open_lane(Test test) {
        for (std::size_t next = 0; next <= fibres.size(); ++next) {
            for (Lane* lane = next == 0 ? &outermost : &fibres[next - 1]->outermost;
                 lane != nullptr; lane = lane->inner.get()) {
                if (lane->open_call != nullptr && test(*lane)) {
                    return lane;
                }
            }
        }
        return nullptr;
    }

    Lane* any_open_lane() {
        return find_open_lane([](const Lane&) { return true; });
    }

    // Copies of the recorder's state, as of `epoch`.
    std::uint64_t epoch = 0;
    std::array<Mode, 4> modes{};  // by Concern
    Lane outermost;
    SiteCache sites;
    ThreadLedger ledger;

    std::uint32_t number = 0;
    StackExtent stack;
    /// For the calls that this thread makes while another of its calls has yielded.
    std::vector<Thread*> fibres;
    tsl::robin_map<std::string_view, std::int32_t> names;
    bool was_paused = false;
    std::vector<Record> hidden_regions;  // begun in a pause, and still open
    Thread* next = nullptr;              // in the list of all, which only grows
};

}  // namespace mpitap
