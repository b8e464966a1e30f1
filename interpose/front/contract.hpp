// What the front's assembly, its C++ and the recorder library agree on.
#pragma once

// Each MPI function has a symbol for each binding: MPI_, PMPI_ and five of Fortran. Each symbol has
// two entry points with a slot each: the exported one, and the direct one of redirection.hpp.
#define MPITAP_BINDINGS 7
#define MPITAP_BINDING_FORTRAN 2
#define MPITAP_DIRECT_ENTRY_BYTES 16
#define MPITAP_SLOT_BYTES 32

// Offsets in ThreadLocals.
#define MPITAP_THREAD_SLOT 0
#define MPITAP_THREAD_FORTRAN_SLOT 8
#define MPITAP_THREAD_FORTRAN_RETURN 16
#define MPITAP_THREAD_FORTRAN_STACK 24

#ifndef __ASSEMBLER__

#include <cstddef>

#include "core/model/catalogue.hpp"

namespace mpitap::recorder {
struct Thread;
}

namespace mpitap::front {

/// Filled in at the first call through its entry point.
struct alignas(MPITAP_SLOT_BYTES) Slot {
    void* target;  // where the entry point jumps: a wrapper, or `next`
    void* next;    // the definition that ours hides
    Call call;
};

/// What the entry points leave for the wrapper that they jump to.
struct ThreadLocals {
    const Slot* slot;
    // The latest Fortran routine entered, which goes on to call a C entry point.
    const Slot* fortran_slot;
    const void* fortran_return;
    const void* fortran_stack;

    recorder::Thread* thread;  // the recorder's own
    bool inside_tracer;        // likewise
};

static_assert(sizeof(Slot) == MPITAP_SLOT_BYTES && offsetof(Slot, target) == 0);
static_assert(offsetof(ThreadLocals, slot) == MPITAP_THREAD_SLOT &&
              offsetof(ThreadLocals, fortran_slot) == MPITAP_THREAD_FORTRAN_SLOT &&
              offsetof(ThreadLocals, fortran_return) == MPITAP_THREAD_FORTRAN_RETURN &&
              offsetof(ThreadLocals, fortran_stack) == MPITAP_THREAD_FORTRAN_STACK);

/// mpitap.h and mpitap.f90 have these numbers too.
enum class Annotation : int { region_begin, region_end, counter, parameter, pause, resume };

/// The one symbol that the recorder library exports, as `mpitap_recorder`.
struct RecorderInterface {
    /// The wrapper for this process's MPI, or null to pass the call through.
    void* (*wrapper_for)(Call call, void* next);
    /// Returns a copy of the name that stays valid.
    const char* (*annotate)(Annotation what, std::string_view name, double amount,
                            const void* return_address);
    void (*library_unloaded)();
    /// This thread is about to longjmp to the frame with that stack pointer.
    void (*jumping)(const void* target);
};

/// The function itself, for an address that dlsym found in an MPI library.
[[gnu::visibility("default")]] void* without_redirection(void* address);
/// Whether an MPI library is loaded whose symbols could not be redirected.
[[gnu::visibility("default")]] bool can_be_bypassed();

}  // namespace mpitap::front

extern "C" {
[[gnu::visibility("default"),
  gnu::tls_model("initial-exec")]] extern __thread mpitap::front::ThreadLocals mpitap_thread;

/// The definition of a symbol that ours hides, even in a library opened with RTLD_LOCAL; or null.
[[gnu::visibility("default")]] void* mpitap_find_next(const char* name);
}

#endif
