#pragma once

#include <algorithm>
#include <vector>

namespace mpitap::inline support {

template <typename Value>
void sort_and_unique(std::vector<Value>& values) {
    std::sort(values.begin(), values.end());
    values.erase(std::unique(values.begin(), values.end()), values.end());
}

}  // namespace mpitap::inline support
