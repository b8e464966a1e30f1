#include "core/analysis/diagnose/diagnose.hpp"

#include "core/analysis/diagnose/excerpts.hpp"
#include "core/analysis/diagnose/pending_tables.hpp"
#include "core/analysis/diagnose/state_tables.hpp"
#include "core/analysis/diagnose/verdict.hpp"

namespace mpitap::diagnose {

Result diagnose(const index::Trace& trace, const Selection& selection, bool with_each_rank) {
    const Job& job = trace.job();
    LastCalls last_calls(job);
    PendingOperations pending(job, last_calls);
    read_excerpts(trace, selection.window, [&](Excerpt excerpt) {
        pending.add(excerpt.calls.rank, excerpt.loose_ends);
        last_calls.append(std::move(excerpt.calls));
    });
    if (!trace.workers().leads()) {
        return {};
    }
    pending.finish();
    const States states = find_states(trace, last_calls, pending);
    const Verdict verdict(job, states);
    const PendingTables loose{job, selection, last_calls, pending, states};
    Result result{{verdict.summary(), verdict.deadlocks(selection),
                   verdict.possible_deadlocks(selection), states_table(job, states, selection),
                   loose.collective_mismatches(), loose.unreceived_sends(), loose.open_requests()},
                  {}};
    if (with_each_rank) {
        result.tables.insert(result.tables.begin(), ranks_table(job, states, selection));
    }
    if (pending.has_overflowed()) {
        result.notices.emplace_back(
            "Too many operations have no partner to follow them all, so some unreceived sends, and "
            "whom some ranks wait for, may not be listed.");
    }
    if (selection.window.to_ns < job.duration_ns) {
        result.notices.emplace_back(
            "The states are those at the end of the trace; --to only leaves out later sends, "
            "requests and collectives.");
    }
    return result;
}

}  // namespace mpitap::diagnose
