// A hash table for keys that know their own hash.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>

namespace mpitap::waits {

/// Field by field: reading whole words of a key that was only just stored stalls the processor.
template <typename... Fields>
std::uint64_t hash_of(Fields... fields) {
    std::uint64_t factor = 1;
    std::uint64_t hash = 0;
    ((hash += static_cast<std::uint64_t>(fields) * (factor *= 0x9e3779b97f4a7c15ULL)), ...);
    return hash ^ hash >> 32U;
}

struct OwnHash {
    template <typename Key>
    std::size_t operator()(const Key& key) const {
        return key.hash();
    }
};

template <typename Key, typename Value>
using ValueMap = tsl::robin_map<Key, Value, OwnHash>;

template <typename Key, typename Value>
[[gnu::noinline]] Value& insert_into(ValueMap<Key, Value>& map, Key key) {
    return map[key];
}

/// As `map[key]`, but a key that is there may stay in registers.
template <typename Key, typename Value>
Value& value_at(ValueMap<Key, Value>& map, const Key& key) {
    const auto found = map.find(key);
    return found != map.end() ? found.value() : insert_into(map, key);
}

}  // namespace mpitap::waits
