#include "core/analysis/waits/waits.hpp"

#include <utility>

#include "core/analysis/waits/report.hpp"

namespace mpitap::waits {

namespace {

/// Enough work to be worth starting a thread for.
constexpr std::size_t steps_at_once = std::size_t{1} << 14U;

}  // namespace

Waits::Waits(const Job& job, const Selection& selection)
    : job_(job), selection_(selection), attribution_(job, selection) {}

void Waits::on_step(const matching::Step& step) {
    if (notes_.steps.size() == steps_at_once) {
        hand_over();
    }
    for (const matching::Operation* op : step.posted) {
        notes_.posted.push_back(op->slot);
    }
    notes_.heads.push_back(*step.event.head);
    Notes::Step& note = notes_.steps.emplace_back();
    note.rank = step.event.rank;
    note.thread = step.event.thread;
    note.completed = step.completed.empty() ? Notes::none : step.completed.front()->slot;
    note.posted = notes_.posted.size();
    note.completions = notes_.completions.size();
}

void Waits::on_completion(matching::Operations operations) {
    const matching::Operation* longest = timeline::longest_wait(operations);
    Notes::Completion& note = notes_.completions.emplace_back();
    note.first = operations.front()->slot;
    note.awaited = longest != nullptr ? longest->awaited->slot : Notes::none;
    if (longest != nullptr) {
        notes_.charges.push_back(charge_for(*longest));
    }
}

Notes::Charge Waits::charge_for(const matching::Operation& op) const {
    const timeline::Wait selected = timeline::wait_of(op, selection_.window);
    const auto part = [&](const matching::CallSpan& call, std::int64_t time_ns) {
        return Notes::Part{{call.site, call.call, timeline::wait_kind(op)},
                           call.selected ? time_ns : 0,
                           std::max(call.start, selection_.window.from_ns)};
    };
    Notes::Charge charge{op.rank,
                         op.awaited->rank,
                         op.completion.start,
                         op.awaited->posting.start,
                         0,
                         {part(op.completion, selected.call_ns)}};
    if (op.polls != nullptr) {
        const timeline::Wait whole = timeline::wait_of(op);
        charge.parts[1] = part(op.polls->last, selected.polls_ns);
        if (whole.polls_ns > whole.call_ns) {
            charge.since_ns = op.polls->last.start;
        }
        if (whole.call_ns == 0) {  // a rank that works between its polls is not held up by them
            charge.held_after_ns = timeline::spins(op) ? op.polls->last.start : never;
        }
    }
    return charge;
}

void Waits::hand_over() {
    if (following_.valid()) {
        following_.get();
    }
    std::swap(notes_, handed_over_);
    notes_.clear();
    following_ = std::async(std::launch::async, [this] { attribution_.follow(handed_over_); });
}

void Waits::on_caught_up() {
    notes_.caught_up = true;
    hand_over();
}

void Waits::finish(const matching::MatchCounts& counts) {
    on_caught_up();
    following_.get();
    counts_ = counts;
    entries_ = attribution_.take_entries();
    path_ = attribution_.take_path();
}

std::vector<Finding> Waits::findings() const {
    return findings_of({job_, selection_, attribution_.codes(), entries_, path_});
}

Result Waits::result() const {
    return {tables_of({job_, selection_, attribution_.codes(), entries_, path_}),
            counts_.notices()};
}

}  // namespace mpitap::waits
