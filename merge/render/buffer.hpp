#pragma once

#include <fmt/compile.h>

#include <cstdint>
#include <cstring>
#include <string_view>
#include <vector>

namespace mpitap::render {

/// Output being built, where std::string's out-of-line append would be most of the cost.
class Buffer {
public:
    Buffer() = default;
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;

    [[gnu::always_inline]] Buffer& operator<<(std::string_view text) {
        char* const first = room(text.size());
        std::memcpy(first, text.data(), text.size());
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
        if (times > 0) {
            end_ = std::fill_n(room(times), times, character);
        }
    }

    /// A number that is not negative, divided by 10 to the power of `places`.
    template <int places>
    void decimal(std::int64_t number) {
        auto whole = static_cast<std::uint64_t>(number);
        char digits[places];
        for (int place = places; place-- > 0; whole /= 10) {
            digits[place] = static_cast<char>('0' + whole % 10);
        }
        *this << whole << '.' << std::string_view(digits, places);
    }

    /// Moves what was written since the size was `from` to the right of a column.
    void align_right(std::size_t from, std::size_t width) {
        const std::size_t length = size() - from;
        if (length < width) {
            end_ = room(width - length) + width - length;
            std::memmove(end_ - length, at(from), length);
            std::memset(at(from), ' ', width - length);
        }
    }

    [[nodiscard]] std::size_t size() const { return end_ - bytes_.data(); }
    [[nodiscard]] std::string_view view() const { return {bytes_.data(), size()}; }
    char* at(std::size_t position) { return bytes_.data() + position; }
    void shrink_to(std::size_t size) { end_ = at(size); }
    void clear() { shrink_to(0); }

private:
    static constexpr std::size_t longest_number = 32;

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
