#pragma once

#include <vector>

#include "core/analysis/profile/profile.hpp"

namespace mpitap::profile {

/// "efficiency", with its three figures.
Table efficiency_table(const Efficiency& efficiency);

/// "calls", "sites" and "ranks", and for machine formats "call_statistics" and "site_statistics".
std::vector<Table> profile_tables(const Job& job, const Profile& profile);

}  // namespace mpitap::profile
