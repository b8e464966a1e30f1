// In a wide job nothing of a rank is still in the cache when its next event comes, and analyses run
// several times slower. So they are given a stretch of time one rank after another.
#pragma once

#include <functional>

#include "core/model/trace.hpp"

namespace mpitap::analysis {

bool is_wide(const Job& job);

/// Like Trace::read(), but in a wide job only each rank's own events are in order of start. At each
/// `caught_up`, all events up to some time have been visited, and no later ones.
void read_by_rank(
    const Trace& trace, Window window, const Trace::Visitor& visit,
    const std::function<void()>& caught_up = [] {});

}  // namespace mpitap::analysis
