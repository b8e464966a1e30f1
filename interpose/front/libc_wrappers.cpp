// The functions of libc that the recorder must hear of.
#include <dlfcn.h>

#include <atomic>
#include <bit>
#include <csetjmp>
#include <cstdint>

#include "interpose/front/error_state.hpp"
#include "interpose/front/loaded_object.hpp"
#include "interpose/front/loaded_recorder.hpp"

namespace mpitap::front {
namespace {

/// The definition that one of ours hides.
template <typename Function>
struct Next {
    const char* name;
    std::atomic<Function*> function = nullptr;

    Function* get() {
        if (function == nullptr) {
            const SavedErrorState saved;
            function = reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
        }
        return function;
    }
};

using NextJump = Next<void(__jmp_buf_tag*, int)>;

constinit Next<int(void*)> next_dlclose{"dlclose"};
constinit NextJump next_jumps[]{{"longjmp"}, {"_longjmp"}, {"siglongjmp"}, {"__longjmp_chk"}};

/// Signal handlers jump, and must not call the loader.
[[gnu::constructor]] void find_jumps() {
    for (NextJump& jump : next_jumps) {
        jump.get();
    }
}

/// Still mixed with the process's secret, by an exclusive or.
std::uintptr_t stack_pointer_in(const __jmp_buf_tag* buffer) {
#if defined(__x86_64__)
    return std::rotr(static_cast<std::uintptr_t>(buffer->__jmpbuf[6]), 17);
#else
    return buffer->__jmpbuf[13];
#endif
}

[[gnu::noinline]] std::uintptr_t stack_pointer_of_caller() {
    asm volatile("");
    return address_of(__builtin_dwarf_cfa());
}

[[gnu::noinline]] std::uintptr_t secret() {
    std::jmp_buf probe;
    _setjmp(probe);
    return stack_pointer_in(probe) ^ stack_pointer_of_caller();
}

[[noreturn]] void jump(NextJump& next, __jmp_buf_tag* buffer, int value) {
    if (mpitap_thread.thread != nullptr) {
        loaded_recorder()->jumping(reinterpret_cast<void*>(stack_pointer_in(buffer) ^ secret()));
    }
    next.get()(buffer, value);
    __builtin_unreachable();
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

/// Another library may now be loaded at the same addresses, with other call sites.
int dlclose(void* handle) noexcept {
    const int result = next_dlclose.get()(handle);
    if (const RecorderInterface* recorder = loaded_recorder()) {
        recorder->library_unloaded();
    }
    return result;
}

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
void longjmp(std::jmp_buf buffer, int value) noexcept { jump(next_jumps[0], buffer, value); }
void _longjmp(std::jmp_buf buffer, int value) noexcept { jump(next_jumps[1], buffer, value); }
void siglongjmp(std::jmp_buf buffer, int value) noexcept { jump(next_jumps[2], buffer, value); }
void __longjmp_chk(std::jmp_buf buffer, int value) noexcept { jump(next_jumps[3], buffer, value); }
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
}
#pragma GCC visibility pop

}  // namespace mpitap::front
