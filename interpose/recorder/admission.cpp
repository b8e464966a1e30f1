#include "interpose/recorder/admission.hpp"

#include <algorithm>

#include "interpose/recorder/pause.hpp"

namespace mpitap {
namespace {

constexpr std::uint32_t deepest_nesting = 32;

/// Whether user code made a call, as opposed to MPI or a layer on top of it.
bool is_programs(Origin origin, Call call, const Lane* outer) {
    switch (origin) {
        case Origin::mpi:
            return false;
        case Origin::mpi_callback:
            return outer == nullptr ||
                   !(info(outer->call).is_file_access() || outer->call == Call::File_close);
        case Origin::tool:
            return outer == nullptr;
        case Origin::fortran_layer:  // through a symbol that we do not have
            return outer == nullptr && info(call).kind != Kind::local;
        default:
            return true;
    }
}

/// Whether the Fortran routine that was entered last is this call's. It then is no longer pending.
bool take_fortran_routine(Call call) {
    const Slot* routine = mpitap_note.fortran_slot;
    const std::string_view name = info(call).name;
    // The large-count form's name is the ordinary one and "_c".
    if (routine == nullptr ||
        (routine->call != call && name.substr(0, name.size() - 2) != info(routine->call).name)) {
        return false;
    }
    mpitap_note.fortran_slot = nullptr;
    return true;
}

/// The innermost open call that encloses one made at `stack`, or null. Only the thread's own stack
/// can tell: elsewhere, a lower address may be another fibre's.
Lane* find_enclosing_lane(Thread& thread, const void* stack) {
    Lane* outer = thread.find_open_lane([&](const Lane& lane) {
        return stack < lane.open_call && thread.stack.holds(stack) &&
               thread.stack.holds(lane.open_call);
    });
    while (outer != nullptr && outer->inner && outer->inner->open_call != nullptr) {
        outer = outer->inner.get();
    }
    return outer;
}

/// An open call that a call at `stack` may be part of, although none is known to enclose it.
const Lane* find_yielded_lane(Thread& thread, const void* stack) {
    const Lane* lane = thread.any_open_lane();
    // A fibre may have begun its call on another thread.
    for (const Thread* other = recorder().first_thread();
         lane == nullptr && other != nullptr && !thread.stack.holds(stack); other = other->next) {
        if (__atomic_load_n(&other->outermost.open_call, __ATOMIC_RELAXED) != nullptr) {
            lane = &other->outermost;
        }
    }
    return lane;
}

Lane* free_lane_from(Lane* lane) {
    while (lane->open_call != nullptr) {
        lane = lane->inner ? lane->inner.get() : &recorder().add_inner_lane(*lane);
    }
    return lane;
}

/// A call that is not inside an open one would overlap it, so it gets another thread's number.
/// Null past the limit of threads.
Lane* choose_lane(Thread& thread, Call call, Lane* outer) {
    if (!info(call).is_mpi()) {  // regions and pauses must stay with their thread
        return free_lane_from(&thread.outermost);
    }
    if (outer != nullptr && outer->depth < deepest_nesting) {
        return free_lane_from(outer);
    }
    if (thread.outermost.open_call == nullptr) {
        return &thread.outermost;
    }
    const auto idle = std::ranges::find_if(
        thread.fibres, [](const Thread* fibre) { return fibre->outermost.open_call == nullptr; });
    Thread* fibre = idle != thread.fibres.end() ? *idle : recorder().add_fibre(thread);
    return fibre != nullptr ? &fibre->outermost : nullptr;
}

Admission choose_lane_and_site(Thread& thread, Call call, const void* return_address,
                               Concern concern, const void* stack) {
    Lane* const outer = find_enclosing_lane(thread, stack);
    Sites& sites = recorder().sites();
    Caller caller = sites.caller_at(return_address, thread.sites);
    const void* fortran_stack = nullptr;
    if (caller.origin >= Origin::fortran_layer && info(call).is_mpi()) {
        if (take_fortran_routine(call)) {
            fortran_stack = mpitap_note.fortran_stack;
            return_address = mpitap_note.fortran_return;
            caller = sites.caller_at(return_address, thread.sites);
        }
        if (caller.origin >= Origin::fortran_layer &&
            !is_programs(caller.origin, call,
                         outer != nullptr ? outer : find_yielded_lane(thread, stack))) {
            return {};
        }
    }
    Lane* const lane = choose_lane(thread, call, outer);
    if (lane == nullptr) {
        return {};
    }
    lane->fortran_stack = fortran_stack;
    lane->caller = return_address;
    const Mode mode = thread.mode(concern);
    // A paused call needs no site, unless something of it is recorded later.
    const bool needs_site =
        mode == Mode::recorded || concern != Concern::call || info(call).is_persistent();
    return {lane,
            caller.site != no_site || !needs_site
                ? caller.site
                : sites.site_of(return_address, caller, thread.sites),
            mode};
}

}  // namespace

Admission admit_slowly(Call call, const void* return_address, Concern concern,
                       const void* stack) noexcept {
    Admission admission;
    if (mpitap_note.inside_tracer) {
        if (concern != Concern::local_call) {
            recorder().note_interruption();
        }
        return admission;
    }
    shielded([&] {
        Thread* thread = mpitap_note.thread;
        if (thread == nullptr || thread->epoch != Recorder::epoch.load(std::memory_order_relaxed)) {
            thread = recorder().attach();
            if (thread != nullptr) {
                catch_up_after_pause(*thread, return_address);
            }
        }
        if (thread != nullptr && thread->mode(concern) != Mode::ignored) {
            admission = choose_lane_and_site(*thread, call, return_address, concern, stack);
        }
    });
    return admission;
}

}  // namespace mpitap
