#pragma once

#include <cstdint>
#include <map>
#include <vector>

namespace mpitap::timeline {

/// A value for each thread of each rank, made on first use. References to them stay valid.
template <typename Value>
class PerThread {
public:
    explicit PerThread(std::size_t ranks) : first_(ranks) {}

    Value& operator()(std::int32_t rank, std::uint32_t thread) {
        return thread == 0 ? first_[rank] : others_[{rank, thread}];
    }

    [[nodiscard]] const Value* find(std::int32_t rank, std::uint32_t thread) const {
        if (thread == 0) {
            return &first_[rank];
        }
        const auto place = others_.find({rank, thread});
        return place == others_.end() ? nullptr : &place->second;
    }

    /// Calls `visit(thread, value)` for the threads of one rank.
    template <typename Visit>
    void each_of(std::int32_t rank, const Visit& visit) {
        visit(0U, first_[rank]);
        for (auto place = others_.lower_bound({rank, 0});
             place != others_.end() && place->first.first == rank; ++place) {
            visit(place->first.second, place->second);
        }
    }

private:
    std::vector<Value> first_;  // most ranks have no other
    std::map<std::pair<std::int32_t, std::uint32_t>, Value> others_;
};

}  // namespace mpitap::timeline
