#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/index/trace.hpp"

namespace mpitap::test {

/// What a trace holds of one rank of programs/busy.c.
struct BusyRank {
    static constexpr int calls_per_round = 6;

    std::int64_t began = 0;  // calls of its rounds; a fold counts as its polls
    std::int64_t returned = 0;
    std::int64_t breaks = 0;  // places where a call is not the one after its predecessor
    bool finalized = false;
};

std::vector<BusyRank> count_rounds(const index::Trace& trace);

}  // namespace mpitap::test
