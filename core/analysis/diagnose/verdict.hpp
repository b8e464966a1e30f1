// Why the job hung or died, in sentences that claim no more than the trace shows.
#pragma once

#include "core/analysis/diagnose/wait_graph.hpp"
#include "core/model/selection.hpp"
#include "core/tables/table.hpp"

namespace mpitap::diagnose {

class Verdict {
public:
    /// Both must outlive it.
    Verdict(const Job& job, const States& states);

    /// How the job ended, then whom the others wait for. Always of the whole job.
    [[nodiscard]] Table summary() const;
    [[nodiscard]] Table deadlocks(const Selection& selection) const;
    /// Cycles that the trace does not prove.
    [[nodiscard]] Table possible_deadlocks(const Selection& selection) const;

private:
    [[nodiscard]] std::vector<std::string> describe_causes() const;
    [[nodiscard]] std::string describe_cycle(const Deadlock& deadlock) const;
    [[nodiscard]] std::string describe_doubts(const Deadlock& deadlock) const;
    [[nodiscard]] Table cycle_table(bool is_proven, const Selection& selection) const;

    const Job& job_;
    const States& states_;
    WaitGraph apparent_;
    std::vector<Deadlock> deadlocks_;
    std::vector<Deadlock> suspects_;
};

}  // namespace mpitap::diagnose
