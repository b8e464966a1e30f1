#pragma once

#include <tsl/robin_map.h>

#include <memory>
#include <string_view>
#include <vector>

#include "interpose/buffer/stream.hpp"
#include "interpose/handles/known_handles.hpp"
#include "interpose/recorder/folds.hpp"
#include "interpose/recorder/sites.hpp"
#include "interpose/recorder/skipped_calls.hpp"
#include "interpose/recorder/stack_extent.hpp"

namespace mpitap::recorder {

/// What becomes of a call.
enum class Mode : std::uint8_t {
    recorded,
    counted,  // in a pause
    ignored,
};

/// What decides whether a call is recorded.
enum class Category : std::uint8_t {
    call,
    local_call,
    annotation,
    lifecycle,  // the start and end of MPI, a pause, a resume: recorded even when calls are not
};

/// A thread's state at one depth of nesting. Calls from a callback have a stream of their own,
/// so a stream that is serialized never has an open call.
struct CallContext {
    CallContext(Thread& owner, buffer::StaticVector& vector, buffer::RankWriter& writer,
                std::uint32_t nesting)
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
    std::vector<handles::Request*> awaited;  // null but for those that the open call holds
    std::vector<std::uint64_t> numbers;
    std::vector<std::uint64_t> statuses;
    std::unique_ptr<CallContext> inner;
};

/// A thread of the trace. When the program's thread exits, the next new one takes this over.
struct Thread {
    Thread(buffer::StaticVector& vector, buffer::RankWriter& writer)
        : outermost(*this, vector, writer, 0) {}

    [[nodiscard]] Mode mode(Category category) const {
        return modes[static_cast<std::size_t>(category)];
    }

    /// The first context with an open call that `test` accepts, here or among the fibres; or null.
    template <typename Test>
    CallContext* find_open_context(Test test) {
        for (std::size_t next = 0; next <= fibres.size(); ++next) {
            for (CallContext* context = next == 0 ? &outermost : &fibres[next - 1]->outermost;
                 context != nullptr; context = context->inner.get()) {
                if (context->open_call != nullptr && test(*context)) {
                    return context;
                }
            }
        }
        return nullptr;
    }

    CallContext* any_open_context() {
        return find_open_context([](const CallContext&) { return true; });
    }

    // Copies of the recorder's state, as of `epoch`.
    std::uint64_t epoch = 0;
    std::array<Mode, 4> modes{};  // by Category

    std::uint32_t number = 0;
    StackExtent stack;
    /// For the calls that this thread makes while another of its calls has yielded.
    std::vector<Thread*> fibres;
    Thread* next = nullptr;  // in the list of all, which only grows

    CallContext outermost;
    handles::ThreadHandles handles;
    SiteCache sites;
    SkippedCalls skipped;
    tsl::robin_map<std::string_view, std::int32_t> names;
    std::vector<Record> hidden_regions;  // begun in a pause, and still open
    bool was_paused = false;
};

}  // namespace mpitap::recorder
