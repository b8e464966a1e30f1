#include "interpose/recorder/abandoned_calls.hpp"

#include "interpose/front/loaded_object.hpp"
#include "interpose/recorder/clock.hpp"
#include "interpose/recorder/recorder.hpp"

namespace mpitap {
namespace {

/// The event of the lane's open call, or null. A poll that was to join a fold gets one first.
Record* event_of_open_call(Lane& lane) {
    Stream& stream = lane.recording;
    if (const Fold* fold = lane.folds.in_flight(stream)) {
        Record* const head = new (stream.cursor()) Record(lane.blank_head);
        head->start = static_cast<std::int64_t>(fold->record->request);
        head->site = fold->site;
        head->call = fold->call;
        stream.publish(head + 1);
        fold->drop_poll();
    }
    return stream.open_event();
}

void end_as_left(Record& event, std::int64_t end) {
    event.failure = Failure::exception;
    event.request = no_request;
    __atomic_store_n(&event.end, end, __ATOMIC_RELEASE);
}

/// Some libraries switch fibres by longjmp, so the target must be on the call's own stack.
bool is_jumped_over(const Lane& lane, const void* target, StackExtent& stack) {
    constexpr std::uintptr_t less_than_any_stack = 4096;
    return lane.open_call <= target &&
           (address_of(target) - address_of(lane.open_call) < less_than_any_stack ||
            (stack.holds(target) && stack.holds(lane.open_call)));
}

}  // namespace

void abandon_call(Lane& lane) noexcept {
    // After the tracer's own failure the call may have returned, and the event merely lacks its
    // end.
    if (Record* event = recorder().has_stopped() ? lane.recording.open_event() : nullptr) {
        __atomic_store_n(&event->end, clock::ticks(), __ATOMIC_RELEASE);
    } else if (recorder().is_alive() && (event = event_of_open_call(lane)) != nullptr) {
        end_as_left(*event, clock::ticks());
        shielded([&] {
            const Lock lock;
            lane.recording.flush();
        });
    }
    lane.open_call = nullptr;
}

void abandon_calls_below(const void* target) {
    Thread& thread = *mpitap_note.thread;
    const auto is_left = [&](const Lane& lane) {
        return !mpitap_note.inside_tracer && is_jumped_over(lane, target, thread.stack);
    };
    while (Lane* lane = thread.find_open_lane(is_left)) {
        for (Request*& request : lane->claims) {
            if (request != nullptr) {
                RequestTable::release(std::exchange(request, nullptr));
            }
        }
        abandon_call(*lane);
    }
}

void end_calls_left_unseen() {
    Thread* const thread = mpitap_note.thread;
    if (thread == nullptr) {
        return;
    }
    thread->find_open_lane([&](Lane& lane) {
        if (Record* event =
                thread->stack.holds(lane.open_call) ? event_of_open_call(lane) : nullptr) {
            end_as_left(*event, event->start);
            recorder().note_trouble("the program left a call of " +
                                    std::string(info(lane.call).name) +
                                    " at an unknown time, so that call has no duration");
        }
        return false;
    });
}

}  // namespace mpitap
