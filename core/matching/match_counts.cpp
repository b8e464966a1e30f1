#include <fmt/core.h>

#include "core/matching/matcher.hpp"
#include "core/support/units.hpp"

namespace mpitap::matching {
namespace {

using Reason = std::uint64_t MatchCounts::Tally::*;

/// "2 sends, 1 receive and 4 collective calls"; empty if there are none.
std::string listed(const MatchCounts& counts, Reason reason) {
    std::vector<std::string> items;
    for (const auto& [tally, noun] : {std::pair{&counts.sends, "send"},
                                      {&counts.receives, "receive"},
                                      {&counts.collectives, "collective call"}}) {
        if (tally->*reason > 0) {
            items.push_back(counted(static_cast<std::int64_t>(tally->*reason), noun));
        }
    }
    std::string text;
    for (std::size_t index = 0; index < items.size(); ++index) {
        text += (index == 0 ? "" : index + 1 == items.size() ? " and " : ", ") + items[index];
    }
    return text;
}

}  // namespace

std::vector<std::string> MatchCounts::notices() const {
    std::vector<std::string> notices;
    for (const auto& [reason, why] :
         {std::pair{&Tally::unmatched, "no partner was posted; see `mpitap diagnose`"},
          {&Tally::mismatched, "the members disagree on the call or root; see `mpitap diagnose`"},
          {&Tally::unrecorded, "a partner was paused, not traced or in another job"},
          {&Tally::ambiguous, "threads, lost events or an unfinished wildcard hide the order"},
          {&Tally::overflow, "too many operations were outstanding at once to keep them all"}}) {
        if (const std::string what = listed(*this, reason); !what.empty()) {
            notices.push_back(fmt::format("{} could not be matched: {}", what, why));
        }
    }
    return notices;
}

}  // namespace mpitap::matching
