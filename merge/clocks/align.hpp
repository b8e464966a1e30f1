// Makes the hosts' clocks agree with what the trace shows to have come first. See docs/clocks.md.
#pragma once

#include <functional>

#include "core/model/trace.hpp"
#include "merge/clocks/clocks.hpp"
#include "merge/clocks/observe.hpp"

namespace mpitap {

/// Sets the clocks and describes their hosts; with one host it does nothing. `apply` must put
/// `trace` and its job under the clocks as they then are.
void align(Clocks& clocks, const Trace& trace, const std::function<void()>& apply,
           clocks::Budgets budgets = {});

}  // namespace mpitap
