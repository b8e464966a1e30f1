// Makes the hosts' clocks agree with what the trace shows to have come first. See docs/clocks.md.
#pragma once

#include <functional>

#include "merge/clocks/clocks.hpp"
#include "merge/clocks/observe.hpp"

namespace mpitap::clocks {

/// In transits and barrier intervals, of 16 bytes each. Tests make them small.
struct EvidenceBudget {
    std::size_t transits = 1U << 20;
    std::size_t intervals = 1U << 18;
};

/// Visits what the whole job shows under the clocks as they now are, in parts whose order does not
/// depend on the machine. Its transits are hulls of pieces of 2^shift ns.
using Observe = std::function<void(unsigned shift, const std::function<void(const Observation&)>&)>;

/// Sets the clocks and describes their hosts; with one host it does nothing. `job` must be under
/// the clocks as they are at first.
void align(Clocks& clocks, const Job& job, const Observe& observe, const std::string& scratch_file,
           EvidenceBudget budget = {});

}  // namespace mpitap::clocks
