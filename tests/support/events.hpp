#pragma once

#include <functional>
#include <span>

#include "core/index/trace.hpp"

namespace mpitap::test {

/// Visits the selected events in order of (start, rank, thread, sequence), a slice at a time.
void read_events(const index::Trace& trace, const Selection& selection,
                 const std::function<void(std::span<const Event>)>& visit);

}  // namespace mpitap::test
