#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
#include <type_traits>

#include "core/support/hash.hpp"
#include "interpose/buffer/lock.hpp"

namespace mpitap::handles {

using buffer::Lock;
using buffer::SpinLock;

/// An MPI handle, which is an integer in some MPIs and a pointer in others.
using Handle = std::uint64_t;

template <typename MpiHandle>
Handle handle_of(MpiHandle handle) {
    if constexpr (std::is_pointer_v<MpiHandle>) {
        return reinterpret_cast<std::uintptr_t>(handle);
    } else {
        return static_cast<std::uint32_t>(handle);
    }
}

/// A place in a cache of 2^bits entries.
template <unsigned bits>
MPITAP_HOT std::size_t slot_of(Handle handle) {
    return static_cast<std::uint32_t>(handle) * 0x9e3779b1U >> (32 - bits);
}

template <typename Value>
using HandleMap = tsl::robin_map<Handle, Value, IntegerHash>;

/// What all threads know about some handles. Each thread reads it through a cache of its own.
template <typename Value>
class HandleTable {
public:
    struct alignas(32) alignas(Value) Cached {
        Handle handle = 0;
        std::uint64_t generation = 0;
        Value value{};
    };
    using Cache = std::array<Cached, 1U << 7>;

    /// Valid until the cache is next used.
    MPITAP_HOT const Value* find(Handle handle, Cache& cache) const {
        Cached& cached = cache[slot_of<7>(handle)];
        if (cached.handle == handle &&
            cached.generation == generation_.load(std::memory_order_relaxed)) [[likely]] {
            return &cached.value;
        }
        return fill(handle, cached);
    }

    void set(Handle handle, const Value& value) {
        const Lock lock;
        if (!values_.insert_or_assign(handle, value).second) {
            ++generation_;
        }
    }

    std::optional<Value> take(Handle handle) {
        return take_if(handle, [](const Value&) { return true; });
    }

    template <typename Condition>
    std::optional<Value> take_if(Handle handle, Condition condition) {
        const Lock lock;
        const auto found = values_.find(handle);
        if (found == values_.end() || !condition(found->second)) {
            return std::nullopt;
        }
        const Value value = found->second;
        values_.erase(handle);
        ++generation_;
        return value;
    }

private:
    [[gnu::noinline]] const Value* fill(Handle handle, Cached& cached) const noexcept {
        const Lock lock;
        const auto found = values_.find(handle);
        if (found == values_.end()) {
            return nullptr;
        }
        cached = {handle, generation_, found->second};
        return &cached.value;
    }

    std::atomic<std::uint64_t> generation_ = 1;
    HandleMap<Value> values_;
};

}  // namespace mpitap::handles
