// The neighbours that the communicators of neighbourhood collectives stand for.
#pragma once

#include "core/analysis/traffic/survey.hpp"

namespace mpitap::traffic {

/// In the regular sites of neighbourhood collectives, replaces each communicator with the ranks
/// that it sends to. Returns how many ranks have one whose creation was not found. Call it on all
/// workers.
std::int64_t name_neighbours(const index::Trace& trace, const timeline::Scope& scope,
                             std::span<RankSurvey> ranks);

}  // namespace mpitap::traffic
