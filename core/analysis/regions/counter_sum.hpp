// A sum of doubles that is the same in any order of adding.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

namespace mpitap::regions {

/// Each value is split into digits of 64 bits at fixed places, and each place is summed by itself.
/// Only the three highest places are kept, which is exact to 2^-116 of the largest value.
class CounterSum {
public:
    /// It must be finite.
    void add(double value) {
        const auto bits = std::bit_cast<std::uint64_t>(value);
        const auto exponent = static_cast<int>(bits >> 52U & 0x7ffU);
        const std::uint64_t mantissa = bits << 12U >> 12U | std::uint64_t{exponent != 0} << 52U;
        const int lowest_bit = std::max(exponent, 1);
        const __uint128_t digits = __uint128_t{mantissa} << lowest_bit % 64;
        const __int128_t sign = value < 0 ? -1 : 1;
        add_at(lowest_bit / 64 + 1, sign * static_cast<std::uint64_t>(digits >> 64U));
        add_at(lowest_bit / 64, sign * static_cast<std::uint64_t>(digits));
    }

    void merge(const CounterSum& other) {
        for (int below = 0; below < places; ++below) {
            add_at(other.top_ - below, other.sums_[below]);
        }
    }

    [[nodiscard]] long double value() const {
        constexpr int bias = 1075;  // of a double's lowest bit
        long double sum = 0;
        for (int below = 0; below < places; ++below) {
            sum += std::ldexp(static_cast<long double>(sums_[below]), 64 * (top_ - below) - bias);
        }
        return sum;
    }

private:
    static constexpr int places = 3;

    void add_at(int place, __int128_t amount) {
        for (; top_ < place; ++top_) {
            sums_ = {0, sums_[0], sums_[1]};
        }
        if (top_ - place < places) {
            sums_[top_ - place] += amount;
        }
    }

    std::array<__int128_t, places> sums_{};  // from the top down
    int top_ = 0;
};

}  // namespace mpitap::regions
