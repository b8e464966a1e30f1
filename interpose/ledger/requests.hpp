// The open requests, by handle.
//
// Operations that complete at once may all get the same handle. They are told apart by the
// variable that MPI wrote it to, and then oldest first. A wait claims its requests before it calls
// MPI, because another thread may be given a freed handle before the wait has returned.
#pragma once

#include <atomic>
#include <deque>
#include <utility>
#include <vector>

#include "core/model/record.hpp"
#include "interpose/ledger/handle_table.hpp"

namespace mpitap {

/// What completing an operation tells.
enum class Yield : std::uint8_t {
    nothing,
    status,     // a message, described by the status
    as_posted,  // a message, whose status cannot be trusted
    bytes_read,
};

/// What a wait needs to know about an operation.
struct Posting {
    std::uint64_t request = no_request;
    std::int64_t expected_bytes = absent;  // for Yield::as_posted
    std::uint64_t records_passed = 0;      // by the writer, when a wildcard was posted
    std::uint32_t comm = no_comm;
    std::int32_t peer = absent;
    std::int32_t tag = absent;
    Yield yield = Yield::nothing;
    bool takes_message = false;  // it has a place among the receives of some channel
    bool hidden = false;         // posted in a pause, and not yet mentioned in the trace
    bool cancelling = false;

    [[nodiscard]] bool is_wildcard() const { return peer == any || tag == any; }
};

class RequestTable;

/// A link in the ring of the requests that share a handle. Each ring also has a sentinel.
struct Request {
    Posting posting;
    const void* variable = nullptr;
    Request* older = this;
    Request* newer = this;
    Request* sentinel = nullptr;         // null while it is unused
    Request* first_unclaimed = nullptr;  // of a sentinel: none older is unclaimed
    RequestTable* table = nullptr;
    bool claimed = false;
};

/// The requests that one thread has posted; any thread may claim them.
class RequestTable {
public:
    void post(Handle handle, const void* variable, const Posting& posting) {
        const SpinLock lock(locked_);
        const auto found = rings_.find(handle);
        Request* sentinel = found != rings_.end() ? found->second : add_ring(handle);
        Request* request = allocate();
        Request* newest = sentinel->older;
        *request = {posting, variable, newest, sentinel, sentinel, nullptr, this, false};
        newest->newer = sentinel->older = request;
        ++open_;
        if (newest != sentinel) {
            index(request);
        }
    }

    /// The newest unclaimed request that MPI wrote to that variable.
    Request* claim_exactly(Handle handle, const void* variable) {
        const SpinLock lock(locked_);
        const auto found = rings_.find(handle);
        if (found == rings_.end()) {
            return nullptr;
        }
        Request* sentinel = found->second;
        Request* request = sentinel->older;
        if (request == sentinel || request->variable != variable || request->claimed) {
            request = find_older(sentinel, variable);
        }
        if (request != nullptr) {
            request->claimed = true;
        }
        return request;
    }

    Request* claim_oldest(Handle handle);

    /// The number of a request that stays open, whether or not a wait has claimed it.
    std::uint64_t mention(Handle handle, const void* variable, bool cancelling);

    /// Undoes a claim.
    static void release(Request* request) {
        const SpinLock lock(request->table->locked_);
        request->claimed = false;
        request->sentinel->first_unclaimed = nullptr;
    }

    /// Ends a claimed request.
    static Posting remove(Request* request) {
        RequestTable& table = *request->table;
        const SpinLock lock(table.locked_);
        request->older->newer = request->newer;
        request->newer->older = request->older;
        if (request->sentinel->first_unclaimed == request) {
            request->sentinel->first_unclaimed = request->newer;
        }
        table.recycle(request);
        --table.open_;
        return request->posting;
    }

    /// Appends the receives that a pause has hidden, which then are hidden no more.
    void reveal_hidden_receives(std::vector<Record>& parts);

private:
    Request* allocate() {
        if (unused_ == nullptr) [[unlikely]] {
            return &pool_.emplace_back();
        }
        return std::exchange(unused_, unused_->newer);
    }

    void recycle(Request* request) {
        request->sentinel = nullptr;
        request->newer = std::exchange(unused_, request);
    }

    Request* add_ring(Handle handle);
    void index(Request* request);
    Request* find_older(Request* sentinel, const void* variable);
    [[nodiscard]] bool is_mostly_stale(const HandleMap<Request*>& map) const;

    std::atomic<bool> locked_ = false;
    // Handles and variables recur, so entries of both maps stay until most of them are stale.
    HandleMap<Request*> rings_;
    HandleMap<Request*> by_variable_;  // those that were not alone in their ring
    Request* unused_ = nullptr;
    std::size_t open_ = 0;
    std::deque<Request> pool_;
};

}  // namespace mpitap
