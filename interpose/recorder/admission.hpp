// Decides whether a call is recorded, in which context, and at which site.
#pragma once

#include "interpose/recorder/recorder.hpp"

namespace mpitap::recorder {

struct Admission {
    CallContext* context = nullptr;  // null if the call is ignored
    std::uint32_t site = no_site;
    Mode mode = Mode::ignored;
};

/// `stack` is the caller's stack pointer.
Admission admit_slowly(Call call, const void* return_address, Category category,
                       const void* stack) noexcept;

/// The usual call is not nested, and comes from a place in the program that has called before.
MPITAP_HOT Admission admit(Call call, const void* return_address, Category category) {
    Thread* thread = mpitap_thread.thread;
    if (thread != nullptr && thread->epoch == Recorder::epoch.load(std::memory_order_relaxed) &&
        thread->outermost.open_call == nullptr) [[likely]] {
        const SiteCache::Recent& recent = thread->sites.recent_at(return_address);
        if (recent.address == return_address && thread->mode(category) != Mode::ignored)
            [[likely]] {
            return {&thread->outermost, recent.site, thread->mode(category)};
        }
    }
    return admit_slowly(call, return_address, category, __builtin_dwarf_cfa());
}

}  // namespace mpitap::recorder
