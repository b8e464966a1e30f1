#include "interpose/recorder/admission.hpp"

#include <algorithm>

#include "interpose/recorder/pause.hpp"

namespace mpitap::recorder {
namespace {

constexpr std::uint32_t deepest_nesting = 32;

/// Whether user code made a call, as opposed to MPI or a layer on top of it.
bool is_programs(Origin origin, Call call, const CallContext* outer) {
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
    const front::Slot* routine = mpitap_thread.fortran_slot;
    const std::string_view name = info(call).name;
    // The large-count form's name is the ordinary one and "_c".
    if (routine == nullptr ||
        (routine->call != call && name.substr(0, name.size() - 2) != info(routine->call).name)) {
        return false;
    }
    mpitap_thread.fortran_slot = nullptr;
    return true;
}

/// The innermost open call that encloses one made at `stack`, or null. Only the thread's own stack
/// can tell: elsewhere, a lower address may be another fibre's.
CallContext* find_enclosing_context(Thread& thread, const void* stack) {
    CallContext* outer = thread.find_open_context([&](const CallContext& context) {
        return stack < context.open_call && thread.stack.holds(stack) &&
               thread.stack.holds(context.open_call);
    });
    while (outer != nullptr && outer->inner && outer->inner->open_call != nullptr) {
        outer = outer->inner.get();
    }
    return outer;
}

/// An open call that a call at `stack` may be part of, although none is known to enclose it.
const CallContext* find_yielded_context(Thread& thread, const void* stack) {
    const CallContext* context = thread.any_open_context();
    // A fibre may have begun its call on another thread.
    for (const Thread* other = Recorder::instance().first_thread();
         context == nullptr && other != nullptr && !thread.stack.holds(stack);
         other = other->next) {
        if (__atomic_load_n(&other->outermost.open_call, __ATOMIC_RELAXED) != nullptr) {
            context = &other->outermost;
        }
    }
    return context;
}

CallContext* free_context_from(CallContext* context) {
    while (context->open_call != nullptr) {
        context = context->inner ? context->inner.get()
                                 : &Recorder::instance().add_inner_context(*context);
    }
    return context;
}

/// A call that is not inside an open one would overlap it, so it gets another thread's number.
/// Null past the limit of threads.
CallContext* choose_context(Thread& thread, Call call, CallContext* outer) {
    if (!info(call).is_mpi()) {  // regions and pauses must stay with their thread
        return free_context_from(&thread.outermost);
    }
    if (outer != nullptr && outer->depth < deepest_nesting) {
        return free_context_from(outer);
    }
    if (thread.outermost.open_call == nullptr) {
        return &thread.outermost;
    }
    const auto idle = std::ranges::find_if(
        thread.fibres, [](const Thread* fibre) { return fibre->outermost.open_call == nullptr; });
    Thread* fibre = idle != thread.fibres.end() ? *idle : Recorder::instance().add_fibre(thread);
    return fibre != nullptr ? &fibre->outermost : nullptr;
}

Admission choose_context_and_site(Thread& thread, Call call, const void* return_address,
                                  Category category, const void* stack) {
    CallContext* const outer = find_enclosing_context(thread, stack);
    Sites& sites = Recorder::instance().sites();
    Caller caller = sites.caller_at(return_address, thread.sites);
    const void* fortran_stack = nullptr;
    if (!is_application(caller.origin) && info(call).is_mpi()) {
        if (take_fortran_routine(call)) {
            fortran_stack = mpitap_thread.fortran_stack;
            return_address = mpitap_thread.fortran_return;
            caller = sites.caller_at(return_address, thread.sites);
        }
        if (!is_application(caller.origin) &&
            !is_programs(caller.origin, call,
                         outer != nullptr ? outer : find_yielded_context(thread, stack))) {
            return {};
        }
    }
    CallContext* const context = choose_context(thread, call, outer);
    if (context == nullptr) {
        return {};
    }
    context->fortran_stack = fortran_stack;
    context->caller = return_address;
    const Mode mode = thread.mode(category);
    // A paused call needs no site, unless something of it is recorded later.
    const bool needs_site =
        mode == Mode::recorded || category != Category::call || info(call).is_persistent();
    return {context,
            caller.site != no_site || !needs_site
                ? caller.site
                : sites.site_of(return_address, caller, thread.sites),
            mode};
}

}  // namespace

Admission admit_slowly(Call call, const void* return_address, Category category,
                       const void* stack) noexcept {
    Admission admission;
    if (mpitap_thread.inside_tracer) {
        if (category != Category::local_call) {
            Recorder::instance().note_interruption();
        }
        return admission;
    }
    shielded([&] {
        Thread* thread = mpitap_thread.thread;
        if (thread == nullptr || thread->epoch != Recorder::epoch.load(std::memory_order_relaxed)) {
            thread = Recorder::instance().attach();
            if (thread != nullptr) {
                catch_up_after_pause(*thread, return_address);
            }
        }
        if (thread != nullptr && thread->mode(category) != Mode::ignored) {
            admission = choose_context_and_site(*thread, call, return_address, category, stack);
        }
    });
    return admission;
}

}  // namespace mpitap::recorder
