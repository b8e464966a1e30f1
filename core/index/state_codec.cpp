#include "core/index/state_codec.hpp"

#include <bit>
#include <cmath>

#include "core/model/limits.hpp"

namespace mpitap::index {
namespace {

using storage::packing::add_zigzag;
using storage::packing::zigzag_difference;

template <typename Value>
auto as_number(Value value) {
    if constexpr (std::is_enum_v<Value>) {
        return static_cast<std::int64_t>(static_cast<std::underlying_type_t<Value>>(value));
    } else {
        return static_cast<std::int64_t>(value);
    }
}

/// It wraps, since what is being read has not been checked yet.
std::int64_t less(std::uint64_t value, std::uint64_t other) {
    return static_cast<std::int64_t>(value - other);
}

struct Putter {
    static constexpr bool takes = false;

    template <typename Value>
    void shape(const Value& value, std::int64_t base = 0) {
        shapes.put(zigzag_difference(as_number(value), base));
    }
    void time(std::int64_t value, std::int64_t base) { times.put(zigzag_difference(value, base)); }
    template <typename Element>
    void size(const std::vector<Element>& list) {
        shapes.put(list.size());
    }

    storage::NumberWriter& shapes;
    storage::NumberWriter& times;
};

struct Taker {
    static constexpr bool takes = true;

    template <typename Value>
    void shape(Value& value, std::int64_t base = 0) {
        value = static_cast<Value>(add_zigzag(base, shapes.take()));
    }
    void time(std::int64_t& value, std::int64_t base) { value = add_zigzag(base, times.take()); }
    template <typename Element>
    void size(std::vector<Element>& list) {
        const std::uint64_t count = shapes.take();
        if (count > static_cast<std::uint64_t>(shapes.end - shapes.next) / 2) {
            throw Error(ErrorKind::damaged, "a list is longer than its chunk");
        }
        list.resize(count);
    }

    storage::NumberReader& shapes;
    storage::NumberReader& times;
};

/// Goes through a head in the same way to write it and to read it.
template <typename Coder>
class HeadCoder {
public:
    HeadCoder(Coder coder, std::int64_t slice_ns) : code_(coder), slice_ns_(slice_ns) {}

    void head(RankHead& head, std::int32_t previous, std::int64_t end_ns) {
        code_.shape(head.rank, previous);
        rank_ = head.rank;
        code_.shape(head.events);
        code_.shape(head.links, head.events);
        code_.shape(head.begins);
        code_.shape(head.ends);
        if (head.begins) {
            state(head.state);
        }
        code_.size(head.next_calls);
        for (NextCall& next : head.next_calls) {
            code_.shape(next.thread);
            code_.time(next.start_ns, end_ns);
            point(next.point);
        }
        code_.size(head.changes);
        for (RegionChange& change : head.changes) {
            region_change(change);
        }
    }

private:
    /// A time that is mostly `usual`, and else near `base`.
    void rare_time(std::int64_t& value, std::int64_t usual, std::int64_t base) {
        bool is_usual = value == usual;
        code_.shape(is_usual);
        if (!is_usual) {
            code_.time(value, base);
        } else if constexpr (Coder::takes) {
            value = usual;
        }
    }

    void point(CodePoint& point) {
        code_.shape(point.site);
        code_.shape(point.call);
    }

    void span(CallSpan& call, std::int64_t base) {
        code_.time(call.start, base);
        code_.time(call.end, call.start);
        code_.shape(call.site);
        code_.shape(call.thread);
        code_.shape(call.region);
        code_.shape(call.call);
        code_.shape(call.returned);
        code_.shape(call.polls);
        code_.shape(call.nested);
    }

    void partner(Partner& partner, std::int64_t base) {
        bool is_known = partner.is_known();
        code_.shape(is_known);
        if (is_known) {
            code_.time(partner.ready_ns, base);
            code_.shape(partner.rank, rank_);
            code_.shape(partner.thread);
            code_.shape(partner.site);
        } else if constexpr (Coder::takes) {
            partner = {};
        }
    }

    void region_change(RegionChange& change) {
        code_.shape(change.opened);
        code_.shape(change.closed);
        if (change.closed != 0) {
            code_.shape(change.ends_last);
            code_.shape(change.unseen);
            rare_time(change.unseen_ns, never, slice_ns_);
        }
    }

    void region(OpenRegion& open, const ThreadState& thread, const RankState& rank) {
        code_.shape(open.region);
        code_.time(open.begin_ns, slice_ns_);
        code_.time(open.at_begin.mpi_ns, thread.mpi_ns);
        rare_time(open.at_begin.flush_ns, thread.flush_ns, thread.flush_ns);
        rare_time(open.at_begin.paused_ns, rank.paused_ns, rank.paused_ns);
        rare_time(open.children_ns, 0, 0);
        code_.size(open.values);
        for (NamedValue& value : open.values) {
            auto bits = std::bit_cast<std::int64_t>(value.value);
            code_.shape(value.name);
            code_.shape(value.is_parameter);
            code_.shape(bits);
            if constexpr (Coder::takes) {
                value.value = std::bit_cast<double>(bits);
            }
        }
    }

    void thread(ThreadState& thread, const RankState& rank) {
        code_.shape(thread.number);
        code_.shape(thread.has_called);
        span(thread.last, slice_ns_);
        rare_time(thread.busy_from_ns, thread.last.start, thread.last.start);
        rare_time(thread.busy_until_ns, thread.last.end, thread.last.end);
        point(thread.from);
        code_.shape(thread.pause_edges, rank.pause_edges);
        code_.time(thread.mpi_ns, 0);
        rare_time(thread.flush_ns, 0, 0);
        rare_time(thread.completed_ns, thread.last.start, thread.last.start);
        code_.size(thread.regions);
        for (OpenRegion& open : thread.regions) {
            region(open, thread, rank);
        }
    }

    void carried(CarriedCall& carried, const CallSpan& likely) {
        bool is_likely = static_cast<CallSpan&>(carried.call) == likely;
        code_.shape(is_likely);
        if (!is_likely) {
            span(carried.call, slice_ns_);
        } else if constexpr (Coder::takes) {
            static_cast<CallSpan&>(carried.call) = likely;
        }
        rare_time(carried.call.inside_ns, less(carried.call.end, carried.call.start), 0);
        code_.shape(carried.call.repeats);
        partner(carried.awaited.partner, slice_ns_);
        code_.shape(carried.awaited.call);
        code_.shape(carried.awaited.side);
    }

    /// All of an open request: it has no completion yet.
    void request(Operation& op, const Operation& previous) {
        code_.shape(op.request, static_cast<std::int64_t>(previous.request));
        span(op.posting, previous.posting.end);
        partner(op.partner, op.posting.start);
        code_.shape(op.ordinal, static_cast<std::int64_t>(previous.ordinal));
        code_.shape(op.sent_bytes);
        code_.shape(op.received_bytes);
        // Between two postings in a row, the thread was outside MPI.
        const std::int64_t expected =
            less(previous.window_ns, less(previous.posting.end, op.posting.start));
        rare_time(op.window_ns, expected, expected);
        rare_time(op.posting_ns, less(op.posting.end, op.posting.start), 0);
        rare_time(op.polling_ns, 0, 0);
        rare_time(op.late_polling_ns, 0, op.polling_ns);
        rare_time(op.spin_ns, 0, 0);
        rare_time(op.spin_until_ns, 0, slice_ns_);
        code_.shape(op.pause_edges);
        code_.shape(op.peer, rank_);
        code_.shape(op.tag);
        code_.shape(op.comm);
        code_.shape(op.site, op.posting.site);
        code_.shape(op.call, as_number(op.posting.call));
        code_.shape(op.op);
        code_.shape(op.side);
        code_.shape(op.match);
        code_.shape(op.link_flags);
        if constexpr (Coder::takes) {
            op.rank = rank_;
        }
    }

    void state(RankState& rank) {
        // Before the slice, when it began does not matter.
        rare_time(rank.running_since_ns, slice_ns_, slice_ns_);
        code_.shape(rank.inits);
        code_.shape(rank.has_started);
        rare_time(rank.paused_since_ns, never, slice_ns_);
        rare_time(rank.paused_ns, 0, 0);
        code_.shape(rank.pause_edges);
        code_.size(rank.threads);
        for (ThreadState& each : rank.threads) {
            thread(each, rank);
        }
        const ThreadState none;
        const ThreadState& first = rank.threads.empty() ? none : rank.threads.front();
        code_.size(rank.calls);
        for (CarriedCall& each : rank.calls) {
            carried(each, first.last);
        }
        if constexpr (Coder::takes) {
            rank.requests.clear();
        }
        code_.size(rank.requests);
        Operation start;
        start.posting.end = slice_ns_;
        start.window_ns = less(slice_ns_, first.mpi_ns);
        const Operation* previous = &start;
        for (Operation& op : rank.requests) {
            request(op, *std::exchange(previous, &op));
        }
    }

    Coder code_;
    std::int64_t slice_ns_;
    std::int32_t rank_ = 0;
};

/// A checksum finds accidents, but anybody can compute one.
class HeadCheck {
public:
    explicit HeadCheck(const Bounds& bounds) : job_(bounds.job), regions_(bounds.regions) {}

    [[nodiscard]] bool passes(const RankHead& head) const {
        const auto is_next = [&](const NextCall& next) {
            return is_thread(head.rank, next.thread) && is_time(next.start_ns) &&
                   is_point(next.point);
        };
        const auto is_change = [&](const RegionChange& change) {
            return change.opened < regions_.size() && change.unseen_ns >= 0;
        };
        return head.rank >= 0 && head.rank < std::ssize(job_.ranks) &&
               (!head.begins || is_state(head.rank, head.state)) && all(head.next_calls, is_next) &&
               all(head.changes, is_change);
    }

private:
    template <typename Element, typename Check>
    static bool all(const std::vector<Element>& list, const Check& check) {
        return std::all_of(list.begin(), list.end(), check);
    }

    /// Sums of several such cannot overflow.
    template <typename... Times>
    static bool is_time(Times... times) {
        return ((times >= 0 && times <= limits::latest_ns) && ...);
    }

    [[nodiscard]] bool is_thread(std::int32_t rank, std::uint32_t thread) const {
        return rank >= 0 && rank < std::ssize(job_.ranks) && thread < job_.ranks[rank].threads;
    }

    [[nodiscard]] bool is_point(CodePoint point) const {
        return point.site < job_.sites.size() && point.call < Call::end;
    }

    [[nodiscard]] bool is_span(std::int32_t rank, const CallSpan& call) const {
        return is_time(call.start, call.end) && call.end >= call.start &&
               is_point({call.site, call.call}) && is_thread(rank, call.thread) &&
               call.region < regions_.size();
    }

    [[nodiscard]] bool is_partner(const Partner& partner) const {
        return !partner.is_known() || (is_thread(partner.rank, partner.thread) &&
                                       is_time(partner.ready_ns) && is_point({partner.site}));
    }

    [[nodiscard]] bool is_stack(const std::vector<OpenRegion>& stack) const {
        RegionId parent = no_region;
        return all(stack, [&](const OpenRegion& open) {
            const Clocks& then = open.at_begin;
            return open.region != no_region && open.region < regions_.size() &&
                   regions_[open.region].parent == std::exchange(parent, open.region) &&
                   is_time(open.begin_ns, then.mpi_ns, then.flush_ns, then.paused_ns,
                           open.children_ns) &&
                   all(open.values, [&](const NamedValue& value) {
                       return value.name >= 0 && value.name < std::ssize(job_.names) &&
                              std::isfinite(value.value);
                   });
        });
    }

    [[nodiscard]] bool is_request(const Operation& op) const {
        return op.request != no_request && is_span(op.rank, op.posting) && is_partner(op.partner) &&
               is_time(op.window_ns, op.posting_ns, op.polling_ns, op.late_polling_ns,
                       op.spin_ns) &&
               op.peer >= unknown_peer && op.peer < std::ssize(job_.ranks) &&
               (op.comm < job_.comms.size() || op.comm == no_comm) &&
               is_point({op.site, op.call}) && op.side <= matching::Side::local &&
               op.match < matching::Match::end;
    }

    [[nodiscard]] bool is_state(std::int32_t rank, const RankState& state) const {
        std::int64_t previous = -1;
        const auto is_whole_thread = [&](const ThreadState& thread) {
            return thread.number > std::exchange(previous, thread.number) &&
                   is_thread(rank, thread.number) && is_span(rank, thread.last) &&
                   is_time(thread.busy_from_ns, thread.busy_until_ns, thread.mpi_ns,
                           thread.flush_ns) &&
                   thread.mpi_ns <= thread.busy_until_ns - thread.flush_ns &&
                   is_point(thread.from) && is_stack(thread.regions);
        };
        const auto is_carried = [&](const CarriedCall& carried) {
            const TimedCall& call = carried.call;
            return is_span(rank, call) && is_time(call.inside_ns, call.repeats) &&
                   call.inside_ns <= call.end - call.start && is_partner(carried.awaited.partner) &&
                   carried.awaited.call < Call::end;
        };
        return state.running_since_ns >= 0 && state.paused_since_ns >= 0 &&
               is_time(state.paused_ns) && state.paused_ns <= state.paused_since_ns &&
               state.inits >= 0 && state.inits < (1 << 30) && all(state.threads, is_whole_thread) &&
               all(state.calls, is_carried) &&
               all(state.requests, [&](const Operation& op) { return is_request(op); });
    }

    const Job& job_;
    const RegionNodes& regions_;
};

}  // namespace

void put_head(const RankHead& head, std::int32_t previous, Window slice,
              storage::NumberWriter& shapes, storage::NumberWriter& times) {
    // A Putter changes nothing.
    HeadCoder(Putter{shapes, times}, slice.from_ns)
        .head(const_cast<RankHead&>(head), previous, slice.to_ns);
}

void take_head(RankHead& head, std::int32_t previous, Window slice, const Bounds& bounds,
               storage::NumberReader& shapes, storage::NumberReader& times) {
    head.changes.clear();
    HeadCoder(Taker{shapes, times}, slice.from_ns).head(head, previous, slice.to_ns);
    if (!HeadCheck(bounds).passes(head)) {
        throw Error(ErrorKind::damaged, "a chunk's open state makes no sense");
    }
}

}  // namespace mpitap::index
