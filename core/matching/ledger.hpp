// The matcher's operations: who holds them, and when the listeners hear of them.
//
// Two things happen to each, in either order. It is closed, when the trace has no more to say
// about its end, and it is decided, when its match is certain. Those that one call closed are
// reported together once all of them are decided.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "core/matching/matcher.hpp"
#include "core/matching/pool.hpp"

namespace mpitap::matching {

struct Channel;
struct Instance;

struct Tracked : Operation {
    Tracked* next = nullptr;  // in its channel or its instance
    Tracked* previous = nullptr;
    Tracked* sibling = nullptr;  // the next of its request, then the next that its call closed
    Tracked* leader = nullptr;   // the first that its call closed
    Channel* channel = nullptr;  // while it is queued there
    Instance* instance = nullptr;
    std::uint64_t order = 0;  // grows with each posting of its rank
    std::uint32_t holds = 0;
    std::uint32_t undecided = 0;  // on a leader
    std::uint32_t member = 0;     // of a collective: its position in the communicator
    bool closed = false;
    bool cancel_asked = false;
    bool outlived_pause = false;  // in which it may have been cancelled
    bool doubtful = false;        // it has a place in its channel, but not a known one
    bool hidden = false;          // stands for `bytes` operations that no listener hears of
    bool evicted = false;         // and they were recorded, but did not fit in memory

    [[nodiscard]] bool is_decided() const { return match != Match::pending; }
    [[nodiscard]] bool is_wildcard() const { return peer == any || tag == any; }
    [[nodiscard]] bool moves_message() const { return side == Side::send || side == Side::receive; }
};

class Ledger {
public:
    explicit Ledger(std::span<Listener* const> listeners);

    Tracked& make() {
        Tracked* op = operations_.reuse();
        const std::uint32_t slot = op->order == 0 ? slots_++ : op->slot;
        operations_.reset(op);
        op->slot = slot;
        op->order = next_order();
        op->holds = 1;
        return *op;
    }
    /// Holds the places of operations that are not tracked, and goes away once it is decided.
    Tracked& make_placeholder(std::int32_t rank, Side side, std::int64_t count);
    std::uint64_t next_order() { return ++order_; }
    Polls& polls_of(Tracked& op);

    [[nodiscard]] bool has_polls() const { return polls_.in_use() > 0; }

    static void hold(Tracked& op) { ++op.holds; }
    void release(Tracked& op) {
        if (--op.holds == 0) {
            drop_polls(op);
            operations_.free(&op);
        }
    }
    void drop_polls(Tracked& op) {
        if (op.polls != nullptr) {
            polls_.free(const_cast<Polls*>(op.polls));
            op.polls = nullptr;
        }
    }

    /// Makes one group of the operations. It is not reported before settle(first).
    static void group(std::span<Tracked* const> ops) {
        Tracked& leader = *ops.front();
        leader.undecided = 1;
        for (std::size_t index = 0; index < ops.size(); ++index) {
            ops[index]->leader = &leader;
            ops[index]->sibling = index + 1 < ops.size() ? ops[index + 1] : nullptr;
            leader.undecided += ops[index]->is_decided() ? 0 : 1;
        }
    }
    void close(Tracked& op) {
        op.closed = true;
        if (op.match == Match::matched && op.moves_message()) {
            announce(op, partner_of(op));
        }
    }
    void settle(Tracked& leader) {
        if (--leader.undecided == 0) {
            report(leader);
        }
    }

    /// The operation may be gone afterwards.
    void decide(Tracked& op, Match match, Tracked* awaited = nullptr) {
        assign(op, match, awaited);
        count_down(op);
    }
    void pair(Tracked& send, Tracked& receive) {
        assign(send, Match::matched, &receive);
        assign(receive, Match::matched, &send);
        announce(send, receive);
        count_down(send);
        count_down(receive);
    }

    void tell(const Step& step) const {
        for (Listener* listener : step_listeners_) {
            listener->on_step(step);
        }
    }
    void tell(const Collective& collective) const;

    [[nodiscard]] std::size_t in_flight() const { return operations_.in_use(); }
    /// Those that still wait for their end or their match, in no order.
    std::vector<Tracked*> unfinished();
    [[nodiscard]] const MatchCounts& counts() const { return counts_; }

private:
    static Tracked& partner_of(const Tracked& op) {
        return *static_cast<Tracked*>(const_cast<Operation*>(op.awaited));
    }
    static void assign(Tracked& op, Match match, Tracked* awaited) {
        op.match = match;
        op.awaited = awaited;
        if (awaited != nullptr) {
            hold(*awaited);
        }
    }
    void count_down(Tracked& op) {
        if (op.leader != nullptr) {
            settle(*op.leader);
        }
    }
    void announce(const Tracked& one, const Tracked& other) const {
        if (one.closed && other.closed) {
            const bool sends = one.side == Side::send;
            for (Listener* listener : message_listeners_) {
                listener->on_message(sends ? one : other, sends ? other : one);
            }
        }
    }
    void report(Tracked& leader);
    void count(const Tracked& op);

    Pool<Tracked> operations_;
    Pool<Polls> polls_;
    std::uint32_t slots_ = 0;
    std::uint64_t order_ = 0;
    MatchCounts counts_;
    std::vector<const Operation*> reported_;
    std::vector<Listener*> step_listeners_;
    std::vector<Listener*> message_listeners_;
    std::vector<Listener*> collective_listeners_;
    std::vector<Listener*> completion_listeners_;
};

}  // namespace mpitap::matching
