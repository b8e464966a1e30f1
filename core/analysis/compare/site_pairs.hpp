// Which call site of one run is which of another, after the source has been edited.
#pragma once

#include <vector>

#include "core/analysis/profile/profile.hpp"

namespace mpitap::compare {

struct ProfiledRun {
    const Job& job;
    const profile::Profile& profile;

    /// What the sums over its ranks are divided by.
    [[nodiscard]] Spread::Number ranks() const {
        return std::max<std::int64_t>(profile.efficiency.outside_ns.ranks(), 1);
    }
};

/// Either is null if the other has no counterpart.
struct CallPair {
    const profile::CallProfile* a = nullptr;
    const profile::CallProfile* b = nullptr;
};

/// Every site of both runs, once. Edits move lines but seldom reorder them, so the sites of one
/// call in one function are lined up in order, by how alike their counts and sizes are.
std::vector<CallPair> pair_sites(const ProfiledRun& a, const ProfiledRun& b);

}  // namespace mpitap::compare
