#include "core/matching/requests.hpp"

#include <algorithm>

namespace mpitap::matching {
namespace {

void extend(Polls& polls, const CallSpan& call, const Record& run) {
    if (polls.last_repeats == 0) {
        polls.earlier_start = call.start;
    }
    polls.earlier_inside += polls.last_inside;
    polls.last = call;
    const std::int64_t span = call.end - call.start;
    const bool folded = run.is(flags::folded);
    polls.last_inside = folded ? std::clamp<std::int64_t>(run.inside(), 0, span) : span;
    polls.last_repeats = folded ? std::max<std::int64_t>(run.repeats(), 1) : 1;
}

auto find_loop(std::vector<Polls>& loops, const CallSpan& call) {
    return std::find_if(loops.begin(), loops.end(), [&](const Polls& polls) {
        return polls.last.site == call.site && polls.last.thread == call.thread;
    });
}

}  // namespace

std::vector<Tracked*> Requests::all() const {
    std::vector<Tracked*> found;
    found.reserve(open_.size());
    for (const auto& [request, first] : open_) {
        found.push_back(first);
    }
    std::sort(found.begin(), found.end(),
              [](const Tracked* one, const Tracked* other) { return one->order < other->order; });
    return found;
}

bool Requests::is_spent(const Polls& polls) const {
    return std::find(spent_runs_.begin(), spent_runs_.end(), polls.last.start) != spent_runs_.end();
}

void Requests::note_polls(Ledger& ledger, Tracked& op, const CallSpan& call,
                          const Record& run) const {
    Polls& polls = ledger.polls_of(op);
    if (is_spent(polls)) {
        polls = {};
    }
    extend(polls, call, run);
}

void Requests::spend_polls(Ledger& ledger, std::span<Tracked* const> completed) {
    std::int64_t spent = never;
    for (Tracked* op : completed) {
        if (op->polls != nullptr && is_spent(*op->polls)) {
            ledger.drop_polls(*op);
        } else if (op->polls != nullptr) {
            spent = op->polls->last.start;
        }
    }
    if (spent != never) {
        std::shift_right(spent_runs_.begin(), spent_runs_.end(), 1);
        spent_runs_.front() = spent;
    }
}

void Requests::note_failed_probes(const CallSpan& call, const Record& run) {
    const auto loop = find_loop(failed_probes_, call);
    extend(loop != failed_probes_.end() ? *loop : failed_probes_.emplace_back(), call, run);
}

void Requests::claim_failed_probes(Ledger& ledger, Tracked& probe) {
    const auto loop = find_loop(failed_probes_, probe.posting);
    if (loop != failed_probes_.end()) {
        ledger.polls_of(probe) = *loop;
        failed_probes_.erase(loop);
    }
}

}  // namespace mpitap::matching
