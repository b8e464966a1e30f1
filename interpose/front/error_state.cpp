#include "interpose/front/error_state.hpp"

#include <dlfcn.h>

#include <atomic>
#include <utility>

#include "interpose/front/loaded_object.hpp"

namespace mpitap::front {
namespace {

[[gnu::tls_model("initial-exec")]] __thread void* no_message;

/// This thread's pointer to the state of dlerror(). No public function can save that state, and
/// linking to libc's private name would tie the library to one release of it.
void*& message_of_thread() {
    // Both are in the static block of thread-local storage, so this holds for every thread.
    static std::atomic<std::uintptr_t> distance = 1;
    if (distance == 1) {
        std::uintptr_t address = address_of(&no_message);
        find_object([&](const LoadedObject& object) {
            const Elf64_Sym* symbol = Symbols(object).find("__libc_dlerror_result");
            address =
                symbol != nullptr ? address_of(object.thread_locals) + symbol->st_value : address;
            return symbol != nullptr;
        });
        distance = address - address_of(&no_message);
    }
    return *reinterpret_cast<void**>(address_of(&no_message) + distance);
}

}  // namespace

SavedErrorState::SavedErrorState() : message_(std::exchange(message_of_thread(), nullptr)) {}

SavedErrorState::~SavedErrorState() {
    // The first call delivers a message of ours, and the second frees it.
    while (dlerror() != nullptr) {
    }
    message_of_thread() = message_;
    errno = errno_;
}

}  // namespace mpitap::front
