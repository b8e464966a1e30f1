#pragma once

#include <algorithm>
#include <functional>
#include <vector>

namespace mpitap::inline support {

template <typename Value>
void sort_and_unique(std::vector<Value>& values) {
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
}

/// Items with equal keys keep their order.
template <typename Item, typename Key>
void sort_largest_first(std::vector<Item>& items, Key key) {
    std::stable_sort(items.begin(), items.end(), [&](const Item& one, const Item& other) {
        return std::invoke(key, one) > std::invoke(key, other);
    });
}

/// In the map's order.
template <typename Map>
auto values_of(const Map& map) {
    std::vector<typename Map::mapped_type> values;
    values.reserve(map.size());
    for (const auto& [key, value] : map) {
        values.push_back(value);
    }
    return values;
}

}  // namespace mpitap::inline support
