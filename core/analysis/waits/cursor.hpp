#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace mpitap::waits {

/// Searches one list that is in order of time, starting from a guess. Most programs are regular.
class Cursor {
public:
    /// The place of the first item that is not before `time_ns`.
    template <typename Item>
    std::uint32_t seek(const std::vector<Item>& items, std::int64_t Item::*time,
                       std::int64_t time_ns) {
        const std::int64_t size = std::ssize(items);
        if (items_per_ns_ < 0) [[unlikely]] {
            const std::int64_t span_ns = size < 4 ? 0 : items[size - 2].*time - items[1].*time;
            items_per_ns_ = span_ns > 0 ? double(size - 3) / double(span_ns) : 0;
            time_ns_ = size < 4 ? 0 : items[1].*time;
        }
        const double expected = double(time_ns - time_ns_) * items_per_ns_;
        std::int64_t first = place_ + stride_;
        if (std::abs(expected - double(stride_)) > 3) {
            first = place_ +
                    static_cast<std::int64_t>(std::clamp(expected, -double(size), double(size)));
        }
        first = std::clamp<std::int64_t>(first, 0, size);
        const auto is_early = [&](const Item& item) { return item.*time < time_ns; };
        std::int64_t last = first;
        for (std::int64_t step = 1; first > 0 && !is_early(items[first - 1]); step *= 2) {
            last = first - 1;
            first = std::max<std::int64_t>(first - step, 0);
        }
        for (std::int64_t step = 1; last < size && is_early(items[last]); step *= 2) {
            first = last + 1;
            last = std::min(last + step, size);
        }
        if (first != last) {
            first = std::partition_point(items.begin() + first, items.begin() + last, is_early) -
                    items.begin();
        }
        stride_ = first - place_;
        place_ = first;
        time_ns_ = time_ns;
        constexpr std::int64_t ahead = 12;
        __builtin_prefetch(items.data() +
                           std::clamp<std::int64_t>(first + ahead * stride_, 0, size));
        return first;
    }

private:
    // Of the last search.
    std::int64_t place_ = 0;
    std::int64_t stride_ = 0;
    std::int64_t time_ns_ = 0;

    double items_per_ns_ = -1;
};

}  // namespace mpitap::waits
