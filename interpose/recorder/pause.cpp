#include "interpose/recorder/pause.hpp"

#include "interpose/recorder/call_scope.hpp"

namespace mpitap::recorder {
namespace {

struct PauseState {
    bool switched_on = !Recorder::instance().settings().start_paused;
    std::uint64_t holds = 0;
    bool on_record = false;  // the trace shows the rank as paused

    [[nodiscard]] bool is_paused() const { return !switched_on || holds > 0; }

    void apply(PauseRequest request) {
        if (request == PauseRequest::hold) {
            ++holds;
        } else if (request == PauseRequest::release && holds > 0) {
            --holds;
        } else if (request != PauseRequest::announce) {
            switched_on = request != PauseRequest::switch_off;
        }
    }
};

void record(CallScope& scope, const std::vector<Record>& parts) {
    scope.prepare(parts.size());
    for (const Record& part : parts) {
        scope.add_part(part);
    }
    scope.mark();
}

void collect_skipped(Thread& thread, std::vector<Record>& parts) {
    thread.skipped.move_to(parts);
    thread.handles.requests.reveal_hidden_receives(parts);
}

}  // namespace

void change_pause(PauseRequest request, const void* return_address) {
    CallScope scope(Call::pause, return_address, Category::lifecycle);
    if (!scope || scope.thread().mode(Category::annotation) == Mode::ignored) {
        return;
    }
    Thread& own = scope.thread();
    {
        const Lock lock;
        static PauseState state;
        const bool was_paused = state.is_paused();
        state.apply(request);
        std::vector<Record> parts;
        if (state.is_paused() != state.on_record) {
            state.on_record = state.is_paused();
            if (!state.is_paused()) {
                scope.become(Call::resume);
                for (Thread* thread = Recorder::instance().first_thread(); thread != nullptr;
                     thread = thread->next) {
                    collect_skipped(*thread, parts);
                }
            }
            record(scope, parts);
        } else {
            scope.leave();
        }
        if (state.is_paused() != was_paused) {
            Recorder::instance().set_paused(state.is_paused());
        }
    }
    if (Recorder::instance().attach() != nullptr) {
        catch_up_after_pause(own, return_address);
    }
}

void control(int level, const void* return_address) {
    if (level == 0 || level == 1) {
        change_pause(level == 0 ? PauseRequest::switch_off : PauseRequest::switch_on,
                     return_address);
    } else if (level == 2) {
        if (const CallScope scope(Call::flush, return_address, Category::lifecycle); scope) {
            const Lock lock;
            scope.context().recording.flush();
        }
    }
}

void catch_up_after_pause(Thread& thread, const void* return_address) {
    if (thread.mode(Category::annotation) != Mode::recorded) {
        thread.was_paused = true;
        return;
    }
    if (!std::exchange(thread.was_paused, false)) {
        return;
    }
    // A call of this thread may have outlasted the pause.
    std::vector<Record> parts;
    collect_skipped(thread, parts);
    for (Thread* fibre : thread.fibres) {
        collect_skipped(*fibre, parts);
    }
    if (!parts.empty()) {
        if (CallScope scope(Call::resume, return_address, Category::lifecycle); scope) {
            record(scope, parts);
        }
    }
    for (const Record& region : std::exchange(thread.hidden_regions, {})) {
        if (CallScope scope(Call::region_begin, return_address, Category::lifecycle); scope) {
            Record& head = scope.prepare();
            head.tag = region.tag;
            head.site = region.site;
            scope.mark();
        }
    }
}

}  // namespace mpitap::recorder
