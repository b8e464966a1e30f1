// What changed from one run to another. The definitions are in docs/compare.md.
#pragma once

#include "core/analysis/compare/site_pairs.hpp"

namespace mpitap::compare {

/// The tables "verdict", "times", "efficiency", "calls" and "sites".
Result compare(const ProfiledRun& a, const ProfiledRun& b);

}  // namespace mpitap::compare
