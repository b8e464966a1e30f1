#include "core/analysis/waits/waits.hpp"

#include <utility>

#include "core/analysis/waits/report.hpp"

namespace mpitap {

using waits::History;
using waits::Leg;

Waits::Waits(const Job& job, const Selection& selection)
    : job_(job), selection_(selection), timelines_(job, selection) {}

void Waits::on_step(const Step& step) {
    const waits::Timelines::Cut cut = timelines_.feed(step.event);
    for (const Operation* op : step.posted) {
        if (op->slot >= legs_.size()) {
            legs_.resize(op->slot + 1);
        }
        timelines_.history().release(std::exchange(legs_[op->slot].before, History::hold(cut.before)));
    }
    if (!step.completed.empty()) {
        legs_[step.completed.front()->slot].completion = History::hold(cut.call);
    }
}

void Waits::on_completion(Operations operations) {
    Leg* call = std::exchange(legs_[operations.front()->slot].completion, nullptr);
    if (const Operation* longest = longest_wait(operations)) {
        charge(*longest, call);
    }
    timelines_.history().release(call);
}

void Waits::charge(const Operation& op, Leg* call) {
    const Wait whole = wait_of(op);
    const waits::Culprit rank_only{op.awaited->rank};
    waits::Blame blame{rank_only, rank_only};
    if (Leg* cause = legs_[op.awaited->slot].before) {
        const bool mostly_polls = whole.polls_ns > whole.call_ns;
        blame = History::blame(*cause, mostly_polls ? op.polls->last.start : op.completion.start);
        // A rank that works between its polls is not held up by them.
        if (call != nullptr &&
            (whole.call_ns > 0 || (spins(op) && cause->end > op.polls->last.start))) {
            call->origin = blame.origin;
            timelines_.history().redirect(*call, *cause);
        }
    }
    const Wait selected = wait_of(op, selection_.window);
    record(op, op.completion, selected.call_ns, blame);
    if (op.polls != nullptr) {
        record(op, op.polls->last, selected.polls_ns, blame);
    }
}

void Waits::record(const Operation& op, const CallSpan& call, std::int64_t time_ns,
                   const waits::Blame& blame) {
    if (time_ns > 0 && call.selected) {
        totals_.add({{timelines_.line_of(call.site), call.call, wait_kind(op)},
                     op.rank,
                     blame.cause,
                     blame.origin},
                    time_ns, std::max(call.start, selection_.window.from_ns));
    }
}

void Waits::finish(const MatchCounts& counts) {
    counts_ = counts;
    entries_ = totals_.take();
    path_ = timelines_.finish();
}

std::vector<Finding> Waits::findings() const {
    return waits::findings_of({job_, selection_, timelines_.codes(), entries_, path_});
}

Result Waits::result() const {
    return {waits::tables_of({job_, selection_, timelines_.codes(), entries_, path_}),
            counts_.notices()};
}

}  // namespace mpitap
