#pragma once

#include <cstdint>
#include <string_view>

namespace mpitap::inline support {

/// XXH3: the same on every machine and in every version, so it may be stored.
std::uint64_t hash_bytes(std::string_view bytes, std::uint64_t seed = 0);

template <typename Value>
std::string_view bytes_of(const Value& value) {
    return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// Two numbers as one key.
constexpr std::uint64_t pair_key(std::uint32_t high, std::uint32_t low) {
    return std::uint64_t{high} << 32U | low;
}

/// For tables that index by the low bits, which std::hash leaves as they are.
struct IntegerHash {
    std::size_t operator()(std::uint64_t key) const {
        const std::uint64_t product = key * 0x9e3779b97f4a7c15ULL;
        return product ^ (product >> 32U);
    }
};

}  // namespace mpitap::inline support
