#pragma once

#include <fmt/compile.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string_view>
#include <vector>

namespace mpitap::render {

using Write = std::function<void(std::string_view)>;

/// Output being built, where std::string's out-of-line append would be most of the cost.
class Buffer {
public:
    Buffer() = default;
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;

    [[gnu::always_inline]] Buffer& operator<<(std::string_view text) {
        char* const first = room(text.size());
        copy(first, text);
        end_ = first + text.size();
        return *this;
    }
    [[gnu::always_inline]] Buffer& operator<<(char character) {
        char* const first = room(1);
        *first = character;
        end_ = first + 1;
        return *this;
    }
    template <typename Number>
    requires std::is_arithmetic_v<Number> Buffer& operator<<(Number number) {
        end_ = fmt::format_to(room(longest_number), FMT_COMPILE("{}"), number);
        return *this;
    }

    void repeat(char character, std::ptrdiff_t times) {
        for (; times > 0; times -= longest_number) {
            char* const first = room(longest_number);
            std::memset(first, character, longest_number);
            end_ = first + std::min<std::ptrdiff_t>(times, longest_number);
        }
    }

    /// A number that is not negative, divided by 10 to the power of `places`.
    template <int places>
    void decimal(std::int64_t number) {
        constexpr std::uint64_t unit = power_of_ten(places);
        const auto whole = static_cast<std::uint64_t>(number);
        *this << whole / unit;
        // The leading 1 keeps the zeros after it, and becomes the point.
        const std::size_t point = size();
        *this << static_cast<std::uint32_t>(unit + whole % unit);
        *at(point) = '.';
    }

    /// Likewise, at the right of a column.
    template <int places>
    void decimal(std::int64_t number, std::ptrdiff_t width) {
        repeat(' ', width - digits_in(number / power_of_ten(places)) - 1 - places);
        decimal<places>(number);
    }

    /// Of a number that is not negative.
    static std::ptrdiff_t digits_in(std::int64_t number) {
        std::ptrdiff_t digits = 1;
        for (; number >= 10; number /= 10) {
            ++digits;
        }
        return digits;
    }

    [[nodiscard]] std::size_t size() const { return end_ - bytes_.data(); }
    [[nodiscard]] std::string_view view() const { return {bytes_.data(), size()}; }
    char* at(std::size_t position) { return bytes_.data() + position; }
    void shrink_to(std::size_t size) { end_ = at(size); }
    void clear() { shrink_to(0); }

private:
    static constexpr std::ptrdiff_t longest_number = 32;

    static constexpr std::int64_t power_of_ten(int power) {
        return power == 0 ? 1 : 10 * power_of_ten(power - 1);
    }

    /// Most texts are words, for which a call of memcpy costs more than the copying.
    [[gnu::always_inline]] static void copy(char* to, std::string_view text) {
        const auto both_ends = [&](std::size_t bytes) {
            std::memcpy(to, text.data(), bytes);
            std::memcpy(to + text.size() - bytes, text.end() - bytes, bytes);
        };
        if (__builtin_constant_p(text.size()) || text.size() < 4 || text.size() > 32) {
            std::memcpy(to, text.data(), text.size());
        } else if (text.size() >= 16) {
            both_ends(16);
        } else if (text.size() >= 8) {
            both_ends(8);
        } else {
            both_ends(4);
        }
    }

    [[gnu::always_inline]] char* room(std::size_t bytes) {
        if (static_cast<std::size_t>(limit_ - end_) < bytes) [[unlikely]] {
            grow(bytes);
        }
        return end_;
    }

    [[gnu::noinline]] void grow(std::size_t bytes) {
        const std::size_t used = size();
        bytes_.resize(2 * (used + bytes));
        end_ = at(used);
        limit_ = at(bytes_.size());
    }

    std::vector<char> bytes_ = std::vector<char>(longest_number);
    char* end_ = bytes_.data();
    char* limit_ = end_ + bytes_.size();
};

}  // namespace mpitap::render
