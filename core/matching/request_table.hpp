#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <cstdint>
#include <utility>

#include "core/model/record.hpp"
#include "core/support/hash.hpp"

namespace mpitap::matching {

/// A value for each open request of one rank. Requests are numbered in order and most end soon, so
/// the newest lie in an array, and only those that they push out are hashed.
template <typename Value>
class RequestTable {
public:
    [[nodiscard]] std::size_t size() const { return size_; }

    Value* find(std::uint64_t request) {
        Entry& entry = newest_[request % newest_.size()];
        if (entry.request == request) [[likely]] {
            return request != no_request ? &entry.value : nullptr;
        }
        const auto found = older_.find(request);
        return found != older_.end() ? &found.value() : nullptr;
    }

    /// Only of a request that it does not have.
    void add(std::uint64_t request, Value value) {
        Entry& entry = newest_[request % newest_.size()];
        if (entry.request != no_request) [[unlikely]] {
            older_.emplace(entry.request, entry.value);
        }
        entry = {request, value};
        ++size_;
    }

    /// Only of a request that it has.
    void erase(std::uint64_t request) {
        Entry& entry = newest_[request % newest_.size()];
        if (entry.request == request) [[likely]] {
            entry.request = no_request;
        } else {
            older_.erase(request);
        }
        --size_;
    }

    /// Whether the request may be there; cheaper than find() for a new one.
    [[nodiscard]] bool may_have(std::uint64_t request) const {
        return newest_[request % newest_.size()].request == request || !older_.empty();
    }

    /// Calls `visit(request, value)`, in no order.
    template <typename Visit>
    void for_each(const Visit& visit) const {
        for (const Entry& entry : newest_) {
            if (entry.request != no_request) {
                visit(entry.request, entry.value);
            }
        }
        for (const auto& [request, value] : older_) {
            visit(request, value);
        }
    }

    void clear() {
        if (std::exchange(size_, 0) != 0) {
            newest_ = {};
            older_ = {};
        }
    }

private:
    struct Entry {
        std::uint64_t request = no_request;
        Value value{};
    };

    std::array<Entry, 64> newest_{};
    tsl::robin_map<std::uint64_t, Value, IntegerHash> older_;
    std::size_t size_ = 0;
};

}  // namespace mpitap::matching
