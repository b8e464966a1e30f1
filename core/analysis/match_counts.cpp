#include "core/analysis/match_counts.hpp"

#include <fmt/core.h>

#include "core/support/units.hpp"

namespace mpitap::analysis {
namespace {

using matching::Match;
using matching::Side;

/// "2 sends, 1 receive and 4 collective calls"; empty if there are none.
std::string listed(const MatchCounts& counts, Match reason) {
    std::vector<std::string> items;
    for (const auto& [tally, noun] : {std::pair{&counts.sends, "send"},
                                      {&counts.receives, "receive"},
                                      {&counts.collectives, "collective call"}}) {
        if (const std::int64_t count = (*tally)[static_cast<std::size_t>(reason)]; count > 0) {
            items.push_back(counted(count, noun));
        }
    }
    std::string text;
    for (std::size_t index = 0; index < items.size(); ++index) {
        text += (index == 0 ? "" : index + 1 == items.size() ? " and " : ", ") + items[index];
    }
    return text;
}

}  // namespace

void MatchCounts::add(const index::Operation& op) {
    if (op.moves_message() || op.side == Side::collective) {
        ByReason& counts = op.side == Side::send      ? sends
                           : op.side == Side::receive ? receives
                                                      : collectives;
        ++counts[static_cast<std::size_t>(op.match)];
    }
}

std::vector<std::string> MatchCounts::notices() const {
    std::vector<std::string> notices;
    for (const auto& [reason, why] :
         {std::pair{Match::unmatched, "no partner was posted; see `mpitap diagnose`"},
          {Match::mismatched, "the members disagree on the call or root; see `mpitap diagnose`"},
          {Match::unrecorded, "a partner was paused, not traced or in another job"},
          {Match::ambiguous, "threads, lost events or an unfinished wildcard hide the order"}}) {
        if (const std::string what = listed(*this, reason); !what.empty()) {
            notices.push_back(fmt::format("{} could not be matched: {}", what, why));
        }
    }
    return notices;
}

}  // namespace mpitap::analysis
