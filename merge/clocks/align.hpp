// Makes the hosts' clocks agree with what the trace shows to have come first. See docs/clocks.md.
#pragma once

#include <functional>

#include "core/model/trace.hpp"
#include "merge/clocks/clocks.hpp"

namespace mpitap::clocks {

/// In transits and barrier intervals, of 16 bytes each. Tests make them small.
struct EvidenceBudget {
    std::size_t transits = 1U << 20;
    std::size_t intervals = 1U << 18;
};

/// Sets the clocks and describes their hosts; with one host it does nothing. `apply` must put
/// `trace` and its job under the clocks as they then are.
void align(Clocks& clocks, const Trace& trace, const std::function<void()>& apply,
           const std::string& scratch_file, EvidenceBudget budget = {});

}  // namespace mpitap::clocks
