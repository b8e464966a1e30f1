#include "core/matching/ledger.hpp"

#include <utility>

namespace mpitap::matching {
namespace {

std::vector<Listener*> those_who_want(std::span<Listener* const> listeners, unsigned what) {
    std::vector<Listener*> found;
    for (Listener* listener : listeners) {
        if ((listener->wants() & what) != 0) {
            found.push_back(listener);
        }
    }
    return found;
}

void add(MatchCounts::Tally& tally, Match match) {
    if (match == Match::matched) {
        ++tally.matched;
        return;
    }
    tally.unmatched += match == Match::unmatched ? 1 : 0;
    tally.unrecorded += match == Match::unrecorded ? 1 : 0;
    tally.ambiguous += match == Match::ambiguous ? 1 : 0;
    tally.mismatched += match == Match::mismatched ? 1 : 0;
    tally.overflow += match == Match::overflow ? 1 : 0;
}

}  // namespace

Ledger::Ledger(std::span<Listener* const> listeners)
    : step_listeners_(those_who_want(listeners, hears::steps)),
      message_listeners_(those_who_want(listeners, hears::messages)),
      collective_listeners_(those_who_want(listeners, hears::collectives)),
      completion_listeners_(those_who_want(listeners, hears::completions)) {}

Tracked& Ledger::make_placeholder(std::int32_t rank, Side side, std::int64_t count) {
    Tracked& op = make();
    op.rank = rank;
    op.side = side;
    op.bytes = count;
    op.hidden = true;
    op.closed = true;
    op.closing = Closing::unseen;
    op.leader = &op;
    op.undecided = 1;
    return op;
}

Polls& Ledger::polls_of(Tracked& op) {
    if (op.polls == nullptr) {
        op.polls = polls_.make();
    }
    return *const_cast<Polls*>(op.polls);
}

void Ledger::tell(const Collective& collective) const {
    for (Listener* listener : collective_listeners_) {
        listener->on_collective(collective);
    }
}

std::vector<Tracked*> Ledger::unfinished() {
    std::vector<Tracked*> found;
    operations_.for_each([&](Tracked& op) {
        if (op.holds > 0 && !(op.closed && op.is_decided())) {
            found.push_back(&op);
        }
    });
    return found;
}

void Ledger::report(Tracked& leader) {
    reported_.clear();
    for (Tracked* op = &leader; op != nullptr; op = op->sibling) {
        if (!op->hidden) {
            reported_.push_back(op);
            count(*op);
        }
    }
    if (!reported_.empty()) {
        for (Listener* listener : completion_listeners_) {
            listener->on_completion(reported_);
        }
    }
    for (Tracked* op = &leader; op != nullptr;) {
        Tracked& done = *std::exchange(op, op->sibling);
        if (done.awaited != nullptr) {
            release(partner_of(done));
        }
        release(done);
    }
}

void Ledger::count(const Tracked& op) {
    if (op.moves_message() && op.match != Match::matched && op.match != Match::needless) {
        for (Listener* listener : message_listeners_) {
            listener->on_unmatched(op);
        }
    }
    if (!op.posting.selected) {
        return;
    }
    if (op.moves_message()) {
        add(op.side == Side::send ? counts_.sends : counts_.receives, op.match);
    } else if (op.side == Side::collective) {
        add(counts_.collectives, op.match);
    }
}

}  // namespace mpitap::matching
