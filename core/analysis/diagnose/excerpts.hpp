// Reads the parts of a trace that bear on its end: the chunks that the merge marked as having
// loose ends.
#pragma once

#include <functional>

#include "core/analysis/diagnose/last_calls.hpp"
#include "core/analysis/diagnose/loose_ends.hpp"
#include "core/index/trace.hpp"

namespace mpitap::diagnose {

/// Of one rank in one chunk.
struct Excerpt {
    RankCalls calls;
    LooseEnds loose_ends;

    auto fields() { return std::tie(calls, loose_ends); }
};

/// All threads of all workers read. Only the leader visits, by slice and then by rank. The window
/// only says which requests are listed.
void read_excerpts(const index::Trace& trace, Window window,
                   const std::function<void(Excerpt)>& visit);

}  // namespace mpitap::diagnose
