#pragma once

#include <vector>

#include "core/matching/operation.hpp"

namespace mpitap::exports {

/// A value for each operation that is alive. Set it at the posting, since slots are reused.
template <typename Value>
class BySlot {
public:
    Value& operator[](const matching::Operation& operation) {
        if (operation.slot >= values_.size()) {
            values_.resize(2 * (operation.slot + 1UL));
        }
        return values_[operation.slot];
    }

private:
    std::vector<Value> values_;
};

/// The head or the `started` part that posted the operation.
inline const Record& posting_of(const matching::Operation& operation, const Event& event,
                                std::size_t& next_part) {
    while (event->request != operation.request && next_part < event.part_count) {
        const Record& part = event.parts()[next_part++];
        if (part.part == Part::started && part.request == operation.request) {
            return part;
        }
    }
    return *event.head;
}

}  // namespace mpitap::exports
