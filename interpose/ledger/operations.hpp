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
            if (posting.is_wildcard()) {
                posting.records_passed = recorder().writer().records_passed();
            }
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

/// Tells matching what it cannot see in time from the events alone.
void note_unusual_end(Thread& thread, bool paused, const Posting& posting, const Record& outcome);

MPITAP_HOT void note_end(const Entry& entry, const Posting& posting, const Record& outcome) {
    if (entry.is_paused() || posting.is_wildcard()) [[unlikely]] {
        note_unusual_end(entry.thread(), entry.is_paused(), posting, outcome);
    }
}

}  // namespace mpitap
