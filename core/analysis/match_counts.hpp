#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "core/index/open_state.hpp"

namespace mpitap::analysis {

/// The operations that were posted within the selection and have no partner, by reason.
struct MatchCounts {
    using ByReason = std::array<std::int64_t, static_cast<std::size_t>(matching::Match::end)>;

    ByReason sends{};
    ByReason receives{};
    ByReason collectives{};  // one for each member

    void add(const index::Operation& op);
    /// A sentence for each reason that left something without a partner.
    [[nodiscard]] std::vector<std::string> notices() const;

    auto fields() { return std::tie(sends, receives, collectives); }
};

}  // namespace mpitap::analysis
