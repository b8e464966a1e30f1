#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

namespace mpitap::inline tables {

/// A value for each rank, made a page at a time: what only one rank uses costs a wide job little,
/// yet neighbours lie together. References stay valid.
template <typename Value>
class RankPages {
public:
    Value& operator[](std::int32_t rank) {
        const std::size_t number = static_cast<std::size_t>(rank) / page_ranks;
        if (number >= pages_.size() || pages_[number].empty()) [[unlikely]] {
            add_page(number);
        }
        return pages_[number][static_cast<std::size_t>(rank) % page_ranks];
    }
    [[nodiscard]] const Value& at(std::int32_t rank) const {
        return pages_.at(rank / page_ranks).at(rank % page_ranks);
    }

    /// Calls `visit(rank, value)` in order, also for the unused values of a page.
    template <typename Visit>
    void for_each(const Visit& visit) const {
        for (std::size_t number = 0; number < pages_.size(); ++number) {
            for (std::size_t place = 0; place < pages_[number].size(); ++place) {
                visit(static_cast<std::int32_t>(number * page_ranks + place),
                      pages_[number][place]);
            }
        }
    }

    auto fields() { return std::tie(pages_); }

private:
    static constexpr std::size_t page_ranks = 16;

    void add_page(std::size_t number) {
        pages_.resize(std::max(pages_.size(), number + 1));
        pages_[number].resize(page_ranks);
    }

    std::vector<std::vector<Value>> pages_;
};

}  // namespace mpitap::inline tables
