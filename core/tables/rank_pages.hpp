#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

namespace mpitap::inline tables {

/// A value for each rank, made a page at a time: what only one rank uses costs a wide job little,
/// yet neighbours lie together. References stay valid.
template <typename Value>
class RankPages {
public:
    Value& operator[](std::int32_t rank) {
        const std::size_t number = static_cast<std::size_t>(rank) / page_ranks;
        if (number >= pages_.size() || !pages_[number]) [[unlikely]] {
            add_page(number);
        }
        return (*pages_[number])[static_cast<std::size_t>(rank) % page_ranks];
    }

    [[nodiscard]] const Value& at(std::int32_t rank) const {
        return (*pages_.at(rank / page_ranks))[rank % page_ranks];
    }

    /// Calls `visit(rank, value)` in order, also for the unused values of a page.
    template <typename Visit>
    void for_each(const Visit& visit) const {
        for (std::size_t rank = 0; rank < pages_.size() * page_ranks; ++rank) {
            if (const Page* page = pages_[rank / page_ranks].get()) {
                visit(static_cast<std::int32_t>(rank), (*page)[rank % page_ranks]);
            }
        }
    }

private:
    static constexpr std::size_t page_ranks = 16;
    using Page = std::array<Value, page_ranks>;

    void add_page(std::size_t number) {
        pages_.resize(std::max(pages_.size(), number + 1));
        pages_[number] = std::make_unique<Page>();
    }

    std::vector<std::unique_ptr<Page>> pages_;
};

}  // namespace mpitap::inline tables
