// Who talks to whom, how much, and in which pattern. The definitions are in docs/traffic.md.
#pragma once

#include "core/analysis/traffic/steps.hpp"

namespace mpitap::traffic {

class Traffic {
public:
    /// Reads the trace by itself, in the order of rank_groups.hpp. All workers make one, and only
    /// the leader's has the answers.
    Traffic(const index::Trace& trace, const timeline::Scope& scope);

    [[nodiscard]] Result result() const;
    [[nodiscard]] const Messages& messages() const { return messages_; }

private:
    const Job& job_;
    Messages messages_;
    analysis::MatchCounts counts_;
    Pattern pattern_;
    std::vector<RankSteps> steps_;
    std::int64_t without_neighbours_ = 0;  // ranks
};

/// Empty except on the leader.
Result traffic_of(const index::Trace& trace, const Selection& selection = {});

}  // namespace mpitap::traffic
