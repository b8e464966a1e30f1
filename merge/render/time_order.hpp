#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

namespace mpitap::render {

/// Puts what a slice gave rank by rank in order of `start`. Items that tie keep their order. It is
/// a radix sort, since comparing would cost as much as formatting them.
template <typename Item>
void sort_by_start(std::vector<Item>& items, std::vector<Item>& spare) {
    constexpr unsigned digit_bits = 11;
    std::int64_t first = items.empty() ? 0 : items.front().start;
    std::int64_t last = first;
    for (const Item& item : items) {
        first = std::min(first, item.start);
        last = std::max(last, item.start);
    }
    spare.resize(items.size());
    for (unsigned shift = 0; shift < 64 && (last - first) >> shift != 0; shift += digit_bits) {
        std::array<std::size_t, 1U << digit_bits> places{};
        const auto place_of = [&](const Item& item) -> std::size_t& {
            return places[static_cast<std::uint64_t>(item.start - first) >> shift &
                          (places.size() - 1)];
        };
        for (const Item& item : items) {
            ++place_of(item);
        }
        std::exclusive_scan(places.begin(), places.end(), places.begin(), std::size_t{0});
        for (const Item& item : items) {
            spare[place_of(item)++] = item;
        }
        items.swap(spare);
    }
}

}  // namespace mpitap::render
