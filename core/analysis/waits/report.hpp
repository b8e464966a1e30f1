// The tables and findings of `waits`.
#pragma once

#include <span>
#include <vector>

#include "core/analysis/waits/path.hpp"
#include "core/analysis/waits/totals.hpp"
#include "core/tables/table.hpp"
#include "core/timeline/scope.hpp"

namespace mpitap::waits {

struct Outcome {
    const index::Trace& trace;
    const timeline::Scope& scope;
    std::span<const WaitEntry> entries;  // in order of their keys
    const Margins& margins;
    const Path& path;
};

/// The one that could save most first.
std::vector<Finding> findings_of(const Outcome& outcome);
std::vector<Table> tables_of(const Outcome& outcome, std::span<const PathSegment> segments);

}  // namespace mpitap::waits
