#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <type_traits>
#include <vector>

#include "core/support/prefetch.hpp"

namespace mpitap::matching {

/// Objects that stay where they are and are reused, the most recently freed first, so that a
/// steady stream of them allocates nothing and stays in the cache.
template <typename Item>
class Pool {
    static_assert(std::is_trivially_copyable_v<Item>);

public:
    /// An item as its last user left it, or a default one.
    Item* reuse() {
        if (free_.size() <= ahead) {
            grow();
        }
        Item* item = free_.back();
        free_.pop_back();
        prefetch(*free_[free_.size() - ahead]);
        return item;
    }
    Item* make() { return reset(reuse()); }
    /// Copies a blank, because compilers clear large objects with a slow string instruction.
    Item* reset(Item* item) const {
        std::memcpy(static_cast<void*>(item), &blank_, sizeof blank_);
        return item;
    }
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
    static constexpr std::size_t ahead = 4;

    [[gnu::noinline]] void grow() {
        chunks_.push_back(std::make_unique<Item[]>(chunk_items));
        for (std::size_t index = chunk_items; index-- > 0;) {
            free_.push_back(&chunks_.back()[index]);
        }
    }

    Item blank_{};
    std::vector<std::unique_ptr<Item[]>> chunks_;
    std::vector<Item*> free_;
};

}  // namespace mpitap::matching
