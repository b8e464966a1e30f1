// Runs of variable-length numbers, as packing.hpp codes them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string_view>

#include "core/storage/packing.hpp"

namespace mpitap::storage {

/// No entry that is written or read between two checks is longer.
inline constexpr std::size_t longest_entry_bytes = 160;

class NumberWriter {
public:
    /// Where the next entry goes. Give its end to commit().
    std::uint8_t* reserve() {
        if (capacity_ - size_ < longest_entry_bytes) [[unlikely]] {
            grow();
        }
        return bytes_.get() + size_;
    }
    void commit(const std::uint8_t* end) { size_ = end - bytes_.get(); }

    void put(std::uint64_t number) {
        std::uint8_t* out = reserve();
        packing::put_jittery(out, number);
        commit(out);
    }

    [[nodiscard]] std::string_view view() const {
        return {reinterpret_cast<const char*>(bytes_.get()), size_};
    }
    void clear() { size_ = 0; }

private:
    [[gnu::noinline]] void grow() {
        capacity_ = 2 * std::max(capacity_, longest_entry_bytes);
        std::unique_ptr<std::uint8_t[]> larger(new std::uint8_t[capacity_]);
        std::copy_n(bytes_.get(), size_, larger.get());
        bytes_ = std::move(larger);
    }

    std::unique_ptr<std::uint8_t[]> bytes_;
    std::size_t size_ = 0;
    std::size_t capacity_ = 0;
};

/// `longest_entry_bytes` past its end may be read, so one check serves a whole entry.
struct NumberReader {
    std::uint8_t* next = nullptr;
    const std::uint8_t* end = nullptr;

    [[nodiscard]] bool has_more() const { return next < end; }

    /// Throws a damaged error past the end.
    void check() const {
        if (next > end) [[unlikely]] {
            throw Error(ErrorKind::damaged, "a column of numbers ends early");
        }
    }

    std::uint64_t take() {
        const std::uint64_t number = packing::take_jittery(next);
        check();
        return number;
    }
};

template <typename Number>
[[gnu::always_inline]] inline void put_change(std::uint8_t*& out, Number value, Number base) {
    packing::put_jittery(out, packing::zigzag_difference(value, base));
}

template <typename Number>
[[gnu::always_inline]] inline Number take_change(std::uint8_t*& in, Number base) {
    return packing::add_zigzag(base, packing::take_jittery(in));
}

}  // namespace mpitap::storage
