// One reading of a trace, which gathers evidence and counts what the present clocks get wrong.
#pragma once

#include "core/model/trace.hpp"
#include "merge/clocks/clocks.hpp"
#include "merge/clocks/journal.hpp"

namespace mpitap::clocks {

struct Observation {
    /// By host: how often it saw something arrive before it was sent.
    std::vector<std::uint64_t> violations;
    /// Operations that the matchers let go, as they must while the clocks are far apart.
    std::uint64_t overflow = 0;
};

/// No evidence yet, for a job whose local times stay below `span_ns`.
Evidence blank_evidence(std::int64_t span_ns, std::size_t most_transits);

/// Adds to the host pairs, the last barriers and the journal, alike whatever the number of threads.
/// `trace` must be under `clocks`.
Observation observe(const Trace& trace, const Clocks& clocks, Evidence& evidence, Journal& journal);

}  // namespace mpitap::clocks
