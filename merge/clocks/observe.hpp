// One reading of a trace, which gathers evidence and counts what the present clocks get wrong.
#pragma once

#include "core/model/trace.hpp"
#include "merge/clocks/clocks.hpp"
#include "merge/clocks/evidence.hpp"

namespace mpitap::clocks {

/// In passages or stays, of 16 bytes each. Tests make them small.
struct Budgets {
    std::size_t passages = 1U << 20;
    std::size_t stays = 1U << 20;
};

struct Observation {
    /// By host: how often it saw something arrive before it was sent.
    std::vector<std::uint64_t> violations;
    /// Operations that the matchers let go, as they must while the clocks are far apart.
    std::uint64_t overflow = 0;
};

enum class Focus : std::uint8_t { everything, collectives };

/// No evidence yet, for a job whose local times stay below `span_ns`.
Evidence blank_evidence(std::int64_t span_ns, Budgets budgets);

/// Adds to `evidence`, the same whatever the number of threads. `trace` must be under `clocks`.
Observation observe(const Trace& trace, const Clocks& clocks, Focus focus, Evidence& evidence);

}  // namespace mpitap::clocks
