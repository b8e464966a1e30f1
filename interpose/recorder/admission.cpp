#include "interpose/recorder/admission.hpp"

#include "interpose/recorder/pause.hpp"

namespace mpitap {
namespace {

constexpr std::uint32_t deepest_nesting = 32;

/// Whether a call that lay at `old_place` has been left by longjmp, now that one lies at `place`.
/// Only on the thread's own stack: a fibre's call may well be open anywhere.
bool was_jumped_out_of(const void* old_place, const void* place) {
    if (place < old_place) {
        return false;
    }
    const int saved_errno = errno;
    pthread_attr_t attributes;
    void* bottom = nullptr;
    std::size_t bytes = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &bottom, &bytes);
        pthread_attr_destroy(&attributes);
    }
    errno = saved_errno;
    return old_place >= bottom && place < static_cast<char*>(bottom) + bytes;
}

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

/// The innermost lane with an open call, if any.
Lane* find_outer_lane(Thread& thread, const void* stack) {
    Lane* outer = nullptr;
    for (Lane* lane = &thread.outermost; lane != nullptr && lane->open_call != nullptr;
         lane = lane->inner.get()) {
        if (was_jumped_out_of(lane->open_call, stack)) {
            for (; lane != nullptr; lane = lane->inner.get()) {
                lane->open_call = nullptr;
            }
            break;
        }
        outer = lane;
    }
    return outer;
}

Admission choose_lane_and_site(Thread& thread, Call call, const void* return_address,
                               Concern concern, const void* stack) {
    Lane* const outer = find_outer_lane(thread, stack);
    Sites& sites = recorder().sites();
    Caller caller = sites.caller_at(return_address, thread.sites);
    const void* fortran_stack = nullptr;
    if (caller.origin >= Origin::fortran_layer && info(call).is_mpi()) {
        if (take_fortran_routine(call)) {
            fortran_stack = mpitap_note.fortran_stack;
            return_address = mpitap_note.fortran_return;
            caller = sites.caller_at(return_address, thread.sites);
        }
        if (!is_programs(caller.origin, call, outer)) {
            return {};
        }
    }
    Lane* lane = &thread.outermost;
    if (outer != nullptr) {
        if (outer->depth == deepest_nesting) {
            return {};
        }
        lane = outer->inner ? outer->inner.get() : &recorder().add_inner_lane(thread, *outer);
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
