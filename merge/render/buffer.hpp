#pragma once

#include <charconv>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>

namespace mpitap {

/// Output being built, where std::string's out-of-line append would be most of the cost.
class Buffer {
public:
    Buffer& operator<<(std::string_view text) {
        std::memcpy(room(text.size()), text.data(), text.size());
        size_ += text.size();
        return *this;
    }
    Buffer& operator<<(char character) {
        *room(1) = character;
        ++size_;
        return *this;
    }
    template <typename Number>
    requires std::is_arithmetic_v<Number> Buffer& operator<<(Number number) {
        char* const first = room(longest_number);
        size_ += std::to_chars(first, first + longest_number, number).ptr - first;
        return *this;
    }

    void repeat(char character, std::ptrdiff_t times) {
        if (times > 0) {
            std::memset(room(times), character, times);
            size_ += times;
        }
    }

    /// A number that is not negative, divided by 10 to the power of `places`.
    template <int places>
    void decimal(std::int64_t number) {
        char digits[places + 1];
        digits[0] = '.';
        for (int place = places; place > 0; --place, number /= 10) {
            digits[place] = static_cast<char>('0' + number % 10);
        }
        *this << number << std::string_view(digits, sizeof digits);
    }

    /// Moves what was written since the size was `from` to the right of a column.
    void align_right(std::size_t from, std::size_t width) {
        const std::size_t length = size_ - from;
        if (length < width) {
            repeat(' ', static_cast<std::ptrdiff_t>(width - length));
            std::memmove(&bytes_[from + width - length], &bytes_[from], length);
            std::memset(&bytes_[from], ' ', width - length);
        }
    }

    [[nodiscard]] std::size_t size() const { return size_; }
    [[nodiscard]] std::string_view view() const { return {bytes_.data(), size_}; }
    void clear() { size_ = 0; }

private:
    static constexpr std::size_t longest_number = 32;

    char* room(std::size_t bytes) {
        if (size_ + bytes > bytes_.size()) [[unlikely]] {
            bytes_.resize(2 * (size_ + bytes));
        }
        return bytes_.data() + size_;
    }

    std::string bytes_;
    std::size_t size_ = 0;
};

}  // namespace mpitap
