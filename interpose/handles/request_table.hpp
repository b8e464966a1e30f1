// The open requests, by handle.
//
// Operations that complete at once may all get the same handle. They are told apart by the
// variable that MPI wrote it to, and then oldest first. A wait acquires its requests before it
// calls MPI, because another thread may be given a freed handle before the wait has returned.
#pragma once

#include <atomic>
#include <deque>
#include <utility>
#include <vector>

#include "core/model/record.hpp"
#include "interpose/handles/handle_table.hpp"

namespace mpitap::handles {

/// What completing an operation tells.
enum class Delivery : std::uint8_t {
    nothing,
    status,     // a message, described by the status
    as_posted,  // a message, whose status cannot be trusted
    bytes_read,
};

/// What a wait needs to know about an operation.
struct Posting {
    std::uint64_t request = no_request;
    std::int64_t expected_bytes = absent;  // for Delivery::as_posted
    // Not in a Record's order, or two fresh fields of one would be read at once, which stalls.
    std::uint32_t comm = no_comm;
    std::int32_t tag = absent;
    std::int32_t peer = absent;
    Delivery delivery = Delivery::nothing;
    bool takes_message = false;  // it has a place among the receives of some channel
    bool hidden = false;         // posted in a pause, and not yet mentioned in the trace
    bool cancelling = false;
};

class RequestTable;

/// A link in a ring of requests. Each ring also has a sentinel.
struct Request {
    Posting posting;
    Handle handle = 0;
    const void* variable = nullptr;
    Request* older = this;
    Request* newer = this;
    Request* sentinel = nullptr;         // null while it is unused
    Request* first_available = nullptr;  // of a sentinel: none older is available
    RequestTable* table = nullptr;
    bool acquired = false;

    MPITAP_HOT void join(Request& ring) {
        older = ring.older;
        newer = sentinel = &ring;
        older->newer = this;
        ring.older = this;
    }

    MPITAP_HOT void leave_ring() const {
        older->newer = newer;
        newer->older = older;
        if (sentinel->first_available == this) {
            sentinel->first_available = newer;
        }
    }

    [[nodiscard]] MPITAP_HOT bool is_free_at(Handle wanted, const void* address) const {
        return variable == address && handle == wanted && !acquired;
    }
};

/// The requests that one thread has posted; any thread may acquire them.
///
/// Most are waited for in the variable that they were posted to, and a small cache finds those.
/// Only when it misses are the new ones sorted into a ring for each handle.
class RequestTable {
public:
    RequestTable() { recent_.fill(&unsorted_); }
    RequestTable(const RequestTable&) = delete;
    RequestTable& operator=(const RequestTable&) = delete;

    /// `make` fills in the posting in place: copying a fresh one would stall the processor.
    template <typename Make>
    MPITAP_HOT void post(Handle handle, const void* variable, Make make) {
        const SpinLock lock(locked_);
        Request* const request = allocate();
        request->handle = handle;
        request->variable = variable;
        request->acquired = false;
        request->join(unsorted_);
        recent_at(variable) = request;
        make(request->posting);
    }

    /// The newest available request that MPI wrote to that variable.
    MPITAP_HOT Request* acquire_at(Handle handle, const void* variable) {
        const SpinLock lock(locked_);
        Request* request = recent_at(variable);
        if (!request->is_free_at(handle, variable)) [[unlikely]] {
            request = search(handle, variable);
        }
        if (request != nullptr) {
            request->acquired = true;
        }
        return request;
    }

    Request* acquire_oldest(Handle handle);

    /// The number of a request that stays open, whether or not a wait has acquired it.
    std::uint64_t number_of(Handle handle, const void* variable, bool cancelling);

    /// Makes an acquired request available again.
    static void release(Request* request) {
        const SpinLock lock(request->table->locked_);
        request->acquired = false;
        request->sentinel->first_available = nullptr;
    }

    /// Ends an acquired request.
    MPITAP_HOT static void remove(Request* request) {
        RequestTable& table = *request->table;
        const SpinLock lock(table.locked_);
        request->leave_ring();
        table.recycle(request);
    }

    /// Appends the receives that a pause has hidden, which then are hidden no more.
    void reveal_hidden_receives(std::vector<Record>& parts);

private:
    MPITAP_HOT Request*& recent_at(const void* variable) {
        return recent_[handle_of(variable) / sizeof(int) % recent_.size()];
    }

    MPITAP_HOT Request* allocate() {
        if (unused_ == nullptr) [[unlikely]] {
            grow();
        }
        return std::exchange(unused_, unused_->newer);
    }

    /// It stays acquired, so that a stale pointer to it finds nothing.
    MPITAP_HOT void recycle(Request* request) {
        request->sentinel = nullptr;
        request->newer = std::exchange(unused_, request);
    }

    void grow();
    void sort_new_requests();
    void drop_stale_entries();
    /// The sentinel of a ring that is not empty, or null.
    Request* ring_of(Handle handle);
    Request* search(Handle handle, const void* variable);

    std::atomic<bool> locked_ = false;
    Request* unused_ = nullptr;
    Request unsorted_;
    std::array<Request*, 1024> recent_{};
    // Handles and variables recur, so entries of both maps stay until there are many.
    HandleMap<Request*> rings_;
    HandleMap<Request*> by_variable_;  // those that were not alone in their ring
    std::size_t most_entries_ = 0;
    std::deque<Request> pool_;
};

}  // namespace mpitap::handles
