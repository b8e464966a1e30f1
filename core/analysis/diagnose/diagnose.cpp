#include "core/analysis/diagnose/diagnose.hpp"

#include "core/analysis/diagnose/pending_tables.hpp"
#include "core/analysis/diagnose/state_tables.hpp"
#include "core/analysis/diagnose/verdict.hpp"
#include "core/timeline/region_stacks.hpp"

namespace mpitap::diagnose {

struct Diagnosis::State {
    State(const Job& job, Selection selection)
        : job(job),
          selection(std::move(selection)),
          last_calls(job),
          regions(job),
          pending(job, last_calls) {}

    const Job& job;
    Selection selection;
    LastCalls last_calls;
    timeline::RegionStacks regions;
    PendingOperations pending;
    // From finish() on.
    States states;
    std::optional<Verdict> verdict;
    bool has_overflowed = false;
};

Diagnosis::Diagnosis(const Job& job, const Selection& selection)
    : state_(std::make_unique<State>(job, selection)) {}

Diagnosis::~Diagnosis() = default;

void Diagnosis::on_batch(std::span<const Event> events) {
    for (const Event& event : events) {
        state_->last_calls.feed(event);
        state_->regions.feed(event);
    }
}

void Diagnosis::on_message(const matching::Operation& send, const matching::Operation& receive) {
    state_->pending.on_message(send, receive);
}

void Diagnosis::on_unmatched(const matching::Operation& operation) {
    state_->pending.on_unmatched(operation);
}

void Diagnosis::on_collective(const matching::Collective& collective) {
    state_->pending.on_collective(collective);
}

void Diagnosis::on_completion(matching::Operations operations) {
    state_->pending.on_completion(operations);
}

void Diagnosis::finish(const matching::MatchCounts& counts) {
    State& state = *state_;
    state.pending.finish();
    state.states = find_states(state.job, state.last_calls, state.pending, state.regions);
    state.verdict.emplace(state.job, state.states);
    state.has_overflowed =
        counts.sends.overflow + counts.receives.overflow + counts.collectives.overflow > 0;
}

Result Diagnosis::result() const {
    const State& state = *state_;
    const PendingTables loose{state.job, state.selection, state.last_calls, state.pending,
                              state.states};
    Result result{{state.verdict->summary(), state.verdict->deadlocks(state.selection),
                   state.verdict->possible_deadlocks(state.selection),
                   states_table(state.job, state.states, state.selection),
                   loose.collective_mismatches(), loose.unreceived_sends(), loose.open_requests()},
                  {}};
    if (state.has_overflowed) {
        result.notices.emplace_back(
            "Too many operations were in flight to follow them all, so some that never ended may "
            "not be listed.");
    }
    if (state.selection.window.to_ns < state.job.duration_ns) {
        result.notices.emplace_back(
            "The states are those at the end of the trace; --to only leaves out later sends, "
            "requests and collectives.");
    }
    return result;
}

Table Diagnosis::each_rank() const {
    return ranks_table(state_->job, state_->states, state_->selection);
}

Result diagnose(const Trace& trace, const Selection& selection, bool with_each_rank) {
    Diagnosis diagnosis(trace.job(), selection);
    analysis::analyse(trace, {}, diagnosis);
    Result result = diagnosis.result();
    if (with_each_rank) {
        result.tables.insert(result.tables.begin(), diagnosis.each_rank());
    }
    return result;
}

}  // namespace mpitap::diagnose
