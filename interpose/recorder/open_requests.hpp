// The life of a request, across all threads' tables and across pauses.
#pragma once

#include "interpose/recorder/call_scope.hpp"

namespace mpitap::recorder {

template <typename MakePosting>
MPITAP_HOT void open_request(const CallScope& scope, handles::Handle handle, const void* variable,
                             std::uint64_t request, MakePosting make) {
    scope.thread().handles.requests.post(
        handle, scope.program_variable(variable),
        [&](handles::Posting & posting) __attribute__((always_inline)) {
            new (&posting) handles::Posting(make());
            posting.request = request;
            posting.hidden = scope.is_paused();
        });
}

/// Calls `find` on this thread's table and then on the others', until it gives something.
template <typename Find>
auto find_in_any_table(Thread& own, Find find) {
    auto found = find(own.handles.requests);
    for (Thread* other = Recorder::instance().first_thread(); !found && other != nullptr;
         other = other->next) {
        if (other != &own) {
            found = find(other->handles.requests);
        }
    }
    return found;
}

}  // namespace mpitap::recorder
