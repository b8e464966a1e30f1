#include "interpose/recorder/pause.hpp"

#include "interpose/recorder/entry.hpp"

namespace mpitap {
namespace {

struct PauseState {
    bool switched_on = !recorder().settings().start_paused;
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

void record(Entry& entry, const std::vector<Record>& parts) {
    entry.prepare(parts.size());
    for (const Record& part : parts) {
        entry.add_part(part);
    }
    entry.mark();
}

void collect_skipped(Thread& thread, std::vector<Record>& parts) {
    thread.ledger.skipped.move_to(parts);
    thread.ledger.requests.reveal_hidden_receives(parts);
}

}  // namespace

void change_pause(PauseRequest request, const void* return_address) {
    Entry entry(Call::pause, return_address, Concern::milestone);
    if (!entry || entry.thread().mode(Concern::annotation) == Mode::ignored) {
        return;
    }
    Thread& own = entry.thread();
    {
        const Lock lock;
        static PauseState state;
        const bool was_paused = state.is_paused();
        state.apply(request);
        std::vector<Record> parts;
        if (state.is_paused() != state.on_record) {
            state.on_record = state.is_paused();
            if (!state.is_paused()) {
                entry.become(Call::resume);
                for (Thread* thread = recorder().first_thread(); thread != nullptr;
                     thread = thread->next) {
                    collect_skipped(*thread, parts);
                }
            }
            record(entry, parts);
        } else {
            entry.leave();
        }
        if (state.is_paused() != was_paused) {
            recorder().set_paused(state.is_paused());
        }
    }
    if (recorder().attach() != nullptr) {
        catch_up_after_pause(own, return_address);
    }
}

void control(int level, const void* return_address) {
    if (level == 0 || level == 1) {
        change_pause(level == 0 ? PauseRequest::switch_off : PauseRequest::switch_on,
                     return_address);
    } else if (level == 2) {
        if (const Entry entry(Call::flush, return_address, Concern::milestone); entry) {
            const Lock lock;
            entry.lane().recording.flush();
        }
    }
}

void catch_up_after_pause(Thread& thread, const void* return_address) {
    if (thread.mode(Concern::annotation) != Mode::recorded) {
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
        if (Entry entry(Call::resume, return_address, Concern::milestone); entry) {
            record(entry, parts);
        }
    }
    for (const Record& region : std::exchange(thread.hidden_regions, {})) {
        if (Entry entry(Call::region_begin, return_address, Concern::milestone); entry) {
            Record& head = entry.prepare();
            head.tag = region.tag;
            head.site = region.site;
            entry.mark();
        }
    }
}

}  // namespace mpitap
