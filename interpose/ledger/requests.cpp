#include "interpose/ledger/requests.hpp"

namespace mpitap {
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

bool RequestTable::is_mostly_stale(const HandleMap<Request*>& map) const {
    constexpr std::size_t slack = 4096;
    return map.size() > 2 * open_ + slack;
}

Request* RequestTable::add_ring(Handle handle) {
    if (is_mostly_stale(rings_)) {
        keep_if(rings_, [this](Handle, Request* sentinel) {
            const bool in_use = sentinel->newer != sentinel;
            if (!in_use) {
                recycle(sentinel);
            }
            return in_use;
        });
    }
    Request* sentinel = new (allocate()) Request;
    rings_.emplace(handle, sentinel);
    return sentinel;
}

void RequestTable::index(Request* request) {
    if (by_variable_.insert_or_assign(handle_of(request->variable), request).second &&
        is_mostly_stale(by_variable_)) {
        keep_if(by_variable_, [](Handle variable, const Request* indexed) {
            return indexed->sentinel != nullptr && handle_of(indexed->variable) == variable;
        });
    }
}

Request* RequestTable::find_older(Request* sentinel, const void* variable) {
    const auto fits = [&](const Request* request) {
        return request->sentinel == sentinel && request->variable == variable && !request->claimed;
    };
    const auto indexed = by_variable_.find(handle_of(variable));
    if (indexed != by_variable_.end() && fits(indexed->second)) {
        return indexed->second;
    }
    return fits(sentinel->newer) ? sentinel->newer : nullptr;
}

Request* RequestTable::claim_oldest(Handle handle) {
    const SpinLock lock(locked_);
    const auto found = rings_.find(handle);
    if (found == rings_.end()) {
        return nullptr;
    }
    Request* const sentinel = found->second;
    Request* request = sentinel->first_unclaimed;
    if (request == nullptr || request == sentinel) {
        request = sentinel->newer;
    }
    while (request != sentinel && request->claimed) {
        request = request->newer;
    }
    if (request == sentinel) {
        return nullptr;
    }
    request->claimed = true;
    return sentinel->first_unclaimed = request;
}

std::uint64_t RequestTable::mention(Handle handle, const void* variable, bool cancelling) {
    const SpinLock lock(locked_);
    const auto found = rings_.find(handle);
    if (found == rings_.end() || found->second->newer == found->second) {
        return no_request;
    }
    Request* exact = find_older(found->second, variable);
    Posting& posting = (exact != nullptr ? exact : found->second->newer)->posting;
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

}  // namespace mpitap
