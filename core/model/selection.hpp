#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>

#include "core/model/rank_list.hpp"
#include "core/model/record.hpp"

namespace mpitap::inline model {

struct Window {
    std::int64_t from_ns = 0;
    std::int64_t to_ns = never;

    [[nodiscard]] bool overlaps(Window other) const {
        return other.from_ns <= to_ns && other.to_ns >= from_ns;
    }

    [[nodiscard]] std::int64_t clip(std::int64_t time_ns) const {
        return std::min(std::max(time_ns, from_ns), to_ns);
    }
    /// It has no length if they do not overlap.
    [[nodiscard]] Window clip(Window other) const {
        return {clip(other.from_ns), clip(other.to_ns)};
    }

    [[nodiscard]] std::int64_t length_ns() const { return to_ns - from_ns; }
};

/// The part of a trace that the user asked about.
struct Selection {
    Window window;
    std::optional<RankList> ranks;
    std::optional<std::string> region{};

    [[nodiscard]] bool has_rank(std::int32_t rank) const { return !ranks || ranks->contains(rank); }
};

}  // namespace mpitap::inline model
