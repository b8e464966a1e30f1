// The preloaded library. It also lands in launchers and shells, so it needs only libc. The first
// call through each entry point comes here, to find out where that entry point leads.
#include <dlfcn.h>

#include <climits>
#include <cstdio>

#include "interpose/front/error_state.hpp"
#include "interpose/front/loaded_object.hpp"
#include "interpose/front/loaded_recorder.hpp"
#include "interpose/front/redirection.hpp"
#include "interpose/front/symbol_names.hpp"

namespace mpitap::front {

extern "C" {
/// For each symbol, those of its exported and its direct entry point.
Slot mpitap_slots[2 * symbol_count];
}

namespace {

const char* library_of(const void* address) {
    const auto object = object_at(address_of(address));
    return object ? object->name : nullptr;
}

/// Null for a library that is no longer loaded. Otherwise it stays loaded until it is closed.
void* open_loaded(const char* name) { return dlopen(name, RTLD_LAZY | RTLD_NOLOAD); }

void* find_in_local_libraries(const char* symbol) {
    // Names are copied one at a time, because the loader must not be called from within its walk.
    std::array<char, PATH_MAX> name;
    for (std::size_t position = 1;; ++position) {
        if (!find_object([&, left = position](const LoadedObject& object) mutable {
                return left-- == 0 &&
                       std::snprintf(name.data(), name.size(), "%s", object.name) >= 0;
            })) {
            return nullptr;
        }
        if (void* library = open_loaded(name.data())) {
            void* address = without_redirection(dlsym(library, symbol));
            if (address != nullptr && library_of(address) != library_of(&mpitap_slots)) {
                return address;  // it stays open, as our slots now point into it
            }
            reinterpret_cast<decltype(&dlclose)>(dlsym(RTLD_NEXT, "dlclose"))(library);
        }
    }
}

// For a function that the program found in us before any MPI call could have it withdrawn.
int refuse() {
    constexpr int error_in_every_mpi = 16;
    return error_in_every_mpi;
}

int answer_no(int* flag) {
    *flag = 0;
    return 0;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

__thread ThreadLocals mpitap_thread;

void* mpitap_find_next(const char* name) {
    const SavedErrorState saved;
    void* address = dlsym(RTLD_NEXT, name);
    return address != nullptr ? without_redirection(address) : find_in_local_libraries(name);
}
}
#pragma GCC visibility pop

/// Called by an entry point whose slot is empty. Returns the slot to go through.
extern "C" const Slot* mpitap_resolve(Slot* slot) {
    const SavedErrorState saved;
    const auto position = static_cast<std::size_t>(slot - mpitap_slots);
    const std::size_t symbol = position / 2;
    const bool is_direct = position % 2 != 0;
    const Call call = call_of(symbol);
    if (loaded_recorder() == nullptr) {
        redirect_mpi_libraries();  // a program built with -pg has its own __gmon_start__
    }
    void* next =
        is_direct ? original_of_symbol(symbol) : mpitap_find_next(name_of_symbol(symbol).data());
    if (next == nullptr) {
        // The slot stays empty: an MPI may yet be loaded.
        static const Slot refusal{reinterpret_cast<void*>(&refuse), nullptr, {}};
        static const Slot denial{reinterpret_cast<void*>(&answer_no), nullptr, {}};
        return call == Call::Initialized || call == Call::Finalized ? &denial : &refusal;
    }
    bool is_wrapped = !is_fortran(symbol);
    if (is_direct) {
        open_loaded(library_of(next));
        // The back end suits the MPI of the global scope.
        is_wrapped &= library_of(next) == library_of(mpitap_find_next("PMPI_Get_version"));
    }
    void* wrapper = is_wrapped ? load_recorder().wrapper_for(call, next) : nullptr;
    // Another thread may have filled the slot first, and be reading it.
    void* unset = nullptr;
    if (__atomic_compare_exchange_n(&slot->next, &unset, next, false, __ATOMIC_RELAXED,
                                    __ATOMIC_RELAXED)) {
        slot->call = call;
        __atomic_store_n(&slot->target, wrapper != nullptr ? wrapper : next, __ATOMIC_RELEASE);
    }
    return slot;
}

}  // namespace mpitap::front
