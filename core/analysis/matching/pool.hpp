#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>
#include <type_traits>
#include <vector>

namespace mpitap {

/// Objects that stay where they are and are reused, the most recently freed first, so that a
/// steady stream of them allocates nothing and stays in the cache.
template <typename Item>
class Pool {
    static_assert(std::is_trivially_destructible_v<Item>);

public:
    /// An item as its last user left it, or a default one.
    Item* reuse() {
        if (free_.empty()) {
            grow();
        }
        Item* item = free_.back();
        free_.pop_back();
        return item;
    }
    Item* make() { return new (reuse()) Item{}; }
    void free(Item* item) { free_.push_back(item); }

    [[nodiscard]] std::size_t in_use() const { return chunks_.size() * chunk_items - free_.size(); }

    /// Visits the free items too.
    template <typename Visit>
    void for_each(Visit visit) {
        for (std::size_t chunk = 0; chunk < chunks_.size(); ++chunk) {
            for (std::size_t index = 0; index < chunk_items; ++index) {
                visit(chunks_[chunk][index]);
            }
        }
    }

private:
    static constexpr std::size_t chunk_items = 256;

    [[gnu::noinline]] void grow() {
        chunks_.push_back(std::make_unique<Item[]>(chunk_items));
        for (std::size_t index = chunk_items; index-- > 0;) {
            free_.push_back(&chunks_.back()[index]);
        }
    }

    std::vector<std::unique_ptr<Item[]>> chunks_;
    std::vector<Item*> free_;
};

}  // namespace mpitap
