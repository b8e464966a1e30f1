// The life of a request, across all threads' tables and across pauses.
#pragma once

#include "interpose/recorder/entry.hpp"

namespace mpitap {

template <typename MakePosting>
MPITAP_HOT void open_request(const Entry& entry, Handle handle, const void* variable,
                             std::uint64_t request, MakePosting make) {
    entry.thread().ledger.requests.post(
        handle,
        entry.program_variable(variable), [&](Posting & posting) __attribute__((always_inline)) {
            new (&posting) Posting(make());
            posting.request = request;
            posting.hidden = entry.is_paused();
        });
}

/// Calls `find` on this thread's table and then on the others', until it gives something.
template <typename Find>
auto find_in_any_table(Thread& own, Find find) {
    auto found = find(own.ledger.requests);
    for (Thread* other = recorder().first_thread(); !found && other != nullptr;
         other = other->next) {
        if (other != &own) {
            found = find(other->ledger.requests);
        }
    }
    return found;
}

}  // namespace mpitap
