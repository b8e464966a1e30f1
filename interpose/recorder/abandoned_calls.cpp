#include "interpose/recorder/abandoned_calls.hpp"

#include "interpose/buffer/clock.hpp"
#include "interpose/front/loaded_object.hpp"
#include "interpose/recorder/recorder.hpp"

namespace mpitap::recorder {
namespace {

/// The event of the context's open call, or null. A poll that was to join a fold gets one first.
Record* event_of_open_call(CallContext& context) {
    Stream& stream = context.recording;
    if (const Fold* fold = context.folds.in_flight(stream)) {
        Record* const head = new (stream.cursor()) Record(context.blank_head);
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
bool is_jumped_over(const CallContext& context, const void* target, StackExtent& stack) {
    constexpr std::uintptr_t less_than_any_stack = 4096;
    return context.open_call <= target &&
           (front::address_of(target) - front::address_of(context.open_call) <
                less_than_any_stack ||
            (stack.holds(target) && stack.holds(context.open_call)));
}

}  // namespace

void abandon_call(CallContext& context) noexcept {
    // After the tracer's own failure the call may have returned, and the event merely lacks its
    // end.
    if (Record* event =
            Recorder::instance().has_stopped() ? context.recording.open_event() : nullptr) {
        __atomic_store_n(&event->end, buffer::clock::ticks(), __ATOMIC_RELEASE);
    } else if (Recorder::instance().is_alive() &&
               (event = event_of_open_call(context)) != nullptr) {
        end_as_left(*event, buffer::clock::ticks());
        shielded([&] {
            const Lock lock;
            context.recording.flush();
        });
    }
    context.open_call = nullptr;
}

void abandon_calls_below(const void* target) {
    Thread& thread = *mpitap_thread.thread;
    const auto is_left = [&](const CallContext& context) {
        return !mpitap_thread.inside_tracer && is_jumped_over(context, target, thread.stack);
    };
    while (CallContext* context = thread.find_open_context(is_left)) {
        for (handles::Request*& request : context->awaited) {
            if (request != nullptr) {
                handles::RequestTable::release(std::exchange(request, nullptr));
            }
        }
        abandon_call(*context);
    }
}

void end_calls_left_unseen() {
    Thread* const thread = mpitap_thread.thread;
    if (thread == nullptr) {
        return;
    }
    thread->find_open_context([&](CallContext& context) {
        if (Record* event =
                thread->stack.holds(context.open_call) ? event_of_open_call(context) : nullptr) {
            end_as_left(*event, event->start);
            Recorder::instance().note_trouble("the program left a call of " +
                                              std::string(info(context.call).name) +
                                              " at an unknown time, so that call has no duration");
        }
        return false;
    });
}

}  // namespace mpitap::recorder
