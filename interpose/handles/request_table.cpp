#include "interpose/handles/request_table.hpp"

namespace mpitap::handles {
namespace {

template <typename Condition>
void keep_if(HandleMap<Request*>& map, Condition condition) {
    HandleMap<Request*> kept;
    for (const auto& entry : map) {
        if (condition(entry.first, entry.second)) {
            kept.insert(entry);
        }
    }
    map.swap(kept);
}

}  // namespace

void RequestTable::grow() {
    Request& request = pool_.emplace_back();
    request.table = this;
    request.acquired = true;
    recycle(&request);
}

void RequestTable::sort_new_requests() {
    while (unsorted_.newer != &unsorted_) {
        Request* const request = unsorted_.newer;
        Request*& ring = rings_[request->handle];
        if (ring == nullptr) {
            ring = allocate();
            ring->older = ring->newer = ring;
            ring->first_available = nullptr;
        }
        if (ring->newer != ring && request->variable != nullptr) {
            by_variable_[handle_of(request->variable)] = request;
        }
        request->leave_ring();
        request->join(*ring);
    }
    if (rings_.size() + by_variable_.size() > most_entries_) {
        drop_stale_entries();
    }
}

void RequestTable::drop_stale_entries() {
    constexpr std::size_t slack = 4096;
    keep_if(rings_, [this](Handle, Request* ring) {
        const bool in_use = ring->newer != ring;
        if (!in_use) {
            recycle(ring);
        }
        return in_use;
    });
    keep_if(by_variable_, [](Handle variable, const Request* request) {
        return request->sentinel != nullptr && handle_of(request->variable) == variable;
    });
    most_entries_ = 2 * (rings_.size() + by_variable_.size()) + slack;
}

Request* RequestTable::ring_of(Handle handle) {
    if (unsorted_.newer != &unsorted_) {
        sort_new_requests();
    }
    const auto found = rings_.find(handle);
    return found != rings_.end() && found->second->newer != found->second ? found->second : nullptr;
}

Request* RequestTable::search(Handle handle, const void* variable) {
    Request* const ring = ring_of(handle);
    if (ring == nullptr) {
        return nullptr;
    }
    const auto indexed = by_variable_.find(handle_of(variable));
    if (indexed != by_variable_.end() && indexed->second->is_free_at(handle, variable)) {
        return indexed->second;
    }
    return ring->newer->is_free_at(handle, variable) ? ring->newer : nullptr;
}

Request* RequestTable::acquire_oldest(Handle handle) {
    const SpinLock lock(locked_);
    Request* const ring = ring_of(handle);
    if (ring == nullptr) {
        return nullptr;
    }
    Request* request = ring->first_available;
    if (request == nullptr || request == ring) {
        request = ring->newer;
    }
    while (request != ring && request->acquired) {
        request = request->newer;
    }
    if (request == ring) {
        return nullptr;
    }
    request->acquired = true;
    return ring->first_available = request;
}

std::uint64_t RequestTable::number_of(Handle handle, const void* variable, bool cancelling) {
    const SpinLock lock(locked_);
    Request* const ring = ring_of(handle);
    if (ring == nullptr) {
        return no_request;
    }
    Request* const exact = search(handle, variable);
    Posting& posting = (exact != nullptr ? exact : ring->newer)->posting;
    posting.cancelling |= cancelling;
    return posting.request;
}

void RequestTable::reveal_hidden_receives(std::vector<Record>& parts) {
    const SpinLock lock(locked_);
    for (Request& request : pool_) {
        Posting& posting = request.posting;
        if (request.sentinel != nullptr && std::exchange(posting.hidden, false) &&
            posting.takes_message) {
            parts.push_back({.sent_bytes = 1,
                             .request = posting.request,
                             .peer = posting.peer,
                             .tag = posting.tag,
                             .comm = posting.comm,
                             .part = Part::skipped_receives});
        }
    }
}

}  // namespace mpitap::handles
