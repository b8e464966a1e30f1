// Turns events into operations, and closes them when their requests end.
#include "core/matching/matcher.hpp"

#include <algorithm>
#include <utility>

#include "core/matching/hoarding.hpp"
#include "core/matching/placement.hpp"
#include "core/matching/postings.hpp"
#include "core/matching/requests.hpp"

namespace mpitap::matching {

class Matcher::State {
public:
    State(const Job& job, std::span<Listener* const> listeners, Selection selection,
          std::size_t capacity);

    void feed(std::span<const Event> events);
    MatchCounts finish();

private:
    struct Rank {
        std::int64_t next_gap_ns = never;
        std::int64_t gaps_end_ns = 0;  // of those that have begun
    };

    static Operations view(const std::vector<Tracked*>& ops) {
        // The same addresses: an Operation is the first base of a Tracked.
        return {reinterpret_cast<const Operation* const*>(ops.data()), ops.size()};
    }

    void feed(const Event& event);
    void interpret(const Event& event);
    void post_call(const Event& event);
    void post_probe(const Event& event);
    Tracked& post(const Event& event, const Record& record, Call call, Side side);
    void open_request(Tracked& first);
    void end_requests(const Event& event);
    void end_request(std::int32_t rank, const Record& part, Closing closing);
    void resume(const Event& event);
    void skip(const Event& event, const Record& part);
    void pass_gaps(std::int32_t rank, std::int64_t now);

    void close(std::span<Tracked* const> ops);
    void abandon(Tracked* first, Closing closing);
    void shed();

    const Job& job_;
    Selection selection_;
    std::size_t capacity_;
    std::size_t shed_at_;
    Ledger ledger_;
    Visibility visibility_;
    Placement placement_;
    std::vector<Rank> ranks_;
    std::vector<Requests> requests_;  // by rank
    // Of the event at hand.
    CallSpan call_;
    std::vector<Tracked*> posted_;
    std::vector<Tracked*> ended_;
    std::vector<Tracked*> polled_;
};

Matcher::State::State(const Job& job, std::span<Listener* const> listeners, Selection selection,
                      std::size_t capacity)
    : job_(job),
      selection_(std::move(selection)),
      capacity_(capacity),
      shed_at_(capacity),
      ledger_(listeners),
      visibility_(job),
      placement_(job, ledger_, visibility_),
      ranks_(job.ranks.size()),
      requests_(job.ranks.size()) {
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
        ranks_[rank].next_gap_ns = job.ranks[rank].gaps.empty() ? never : 0;
    }
}

inline void Matcher::State::feed(const Event& event) {
    if (event->start >= ranks_[event.rank].next_gap_ns) {
        pass_gaps(event.rank, event->start);
    }
    placement_.advance(event.rank, event->start);
    call_ = {event->start, event->end,  event->site,
             event.thread, event->call, selection_.has(event)};
    posted_.clear();
    ended_.clear();
    polled_.clear();
    interpret(event);
    ledger_.tell(Step{event, call_.selected, view(posted_), view(ended_), view(polled_)});

    if (ended_.empty()) {
        if (!posted_.empty()) {
            placement_.enter(posted_);
        }
    } else if (posted_.empty()) {
        close(ended_);
    } else {
        Ledger::group(ended_);
        for (Tracked* op : ended_) {
            op->closed = true;
        }
        placement_.enter(posted_);
        ledger_.settle(*ended_.front());
    }
    if (ledger_.in_flight() > shed_at_) {
        shed();
    }
}

void Matcher::State::feed(std::span<const Event> events) {
    for (const Event& event : events) {
        feed(event);
    }
}

inline void Matcher::State::interpret(const Event& event) {
    const CallInfo& call = info(event->call);
    if (call.is_persistent()) {
        if (call.is_partitioned()) {
            placement_.note_partitioned(event.rank, *event.head);
        }
        return;
    }
    switch (call.kind) {
        case Kind::pause:
            return visibility_.set_paused(event.rank, true);
        case Kind::resume:
            return resume(event);
        case Kind::probe:
        case Kind::matched_probe:
            return post_probe(event);
        case Kind::wait:
        case Kind::test:
        case Kind::request_query:
        case Kind::cancel:
        case Kind::request_free:
            return end_requests(event);
        case Kind::start:
            for (const Record& part : event.parts()) {
                if (part.part == Part::started && part.request != no_request &&
                    event->failure == Failure::none) {
                    open_request(post(event, part, part.call, side_of(part.call)));
                }
            }
            return;
        case Kind::object_free:
            return placement_.collectives().note_free(event->comm);
        default:
            return post_call(event);
    }
}

inline Tracked& Matcher::State::post(const Event& event, const Record& record, Call call,
                                     Side side) {
    Tracked& op = ledger_.make();
    op.posting = call_;
    op.rank = event.rank;
    describe(op, record, call, side);
    if (record.part == Part::receive_half) {
        op.site = event->site;
        op.request = event->request;
    }
    if (op.side == Side::receive && op.is_wildcard()) {
        apply_late_outcome(op, job_.ranks[event.rank].late_outcomes);
    }
    posted_.push_back(&op);
    return op;
}

inline void Matcher::State::open_request(Tracked& first) {
    if (Tracked* displaced = requests_[first.rank].add(first)) {
        abandon(displaced, Closing::unseen);
    }
}

inline void Matcher::State::post_call(const Event& event) {
    const Side side = side_of(event->call);
    const bool has_request = event->request != no_request;
    if (event->failure != Failure::none &&
        !survives_failure(event, visibility_, ledger_.next_order())) {
        return;
    }
    Tracked* first = nullptr;
    if (side != Side::local || has_request) {
        first = &post(event, *event.head, event->call, side);
    }
    for (const Record& part : event.parts()) {
        if (part.part == Part::receive_half && first != nullptr && first->sibling == nullptr) {
            first->sibling = &post(event, part, event->call, Side::receive);
        } else if (part.part == Part::created && part.comm != no_comm) {
            placement_.collectives().note_creation(event, part.comm);
            if (event->start >= ranks_[event.rank].gaps_end_ns) {
                visibility_.note_creation(event.rank, part.comm);
            }
        }
    }
    if (has_request && event->returned()) {
        open_request(*first);
        return;
    }
    for (Tracked* op : posted_) {
        op->completion = call_;
        op->closing = event->returned() ? Closing::completed : Closing::open;
        ended_.push_back(op);
    }
}

void Matcher::State::post_probe(const Event& event) {
    Requests& requests = requests_[event.rank];
    if (event->returned() && event->is(flags::folded)) {
        requests.note_failed_probes(call_, *event.head);
        return;
    }
    post_call(event);
    if (!posted_.empty()) {
        requests.claim_failed_probes(ledger_, *posted_.front());
    }
}

inline void Matcher::State::end_requests(const Event& event) {
    Requests& requests = requests_[event.rank];
    const Kind kind = info(event->call).kind;
    for (const Record& part : event.parts()) {
        if (part.part == Part::completed) {
            end_request(event.rank, part, Closing::completed);
        } else if (part.part == Part::awaited && !event->returned()) {
            end_request(event.rank, part, Closing::open);
        } else if (kind == Kind::request_free && event->failure == Failure::none) {
            end_request(event.rank, part, Closing::freed);
        } else {
            for (Tracked* op = requests.find(part.request); op != nullptr; op = op->sibling) {
                op->cancel_asked = op->cancel_asked || kind == Kind::cancel;
                if (part.part == Part::awaited && event->is(flags::folded) && !op->hidden) {
                    requests.note_polls(ledger_, *op, call_, *event.head);
                    polled_.push_back(op);
                }
            }
        }
    }
    if (ledger_.has_polls()) {
        requests.spend_polls(ledger_, ended_);
    }
}

inline void Matcher::State::end_request(std::int32_t rank, const Record& part, Closing closing) {
    const bool cancelled = part.is(flags::cancelled);
    Tracked* first = requests_[rank].take(part.request);
    if (first == nullptr && cancelled) {
        // Its posting was counted on some channel that we cannot name.
        visibility_.lose_count(rank, Side::receive, {}, ledger_.next_order());
    }
    for (Tracked* next = first; next != nullptr;) {
        Tracked* op = std::exchange(next, next->sibling);
        op->completion = call_;
        op->closing = cancelled ? Closing::cancelled : closing;
        if (part.part == Part::completed && !cancelled) {
            apply_arrival(*op, part);
            op->cancel_asked = op->outlived_pause = false;
        }
        if (op->hidden || call_.call == Call::resume) {
            // Nobody is told of its end. That it was cancelled, or not, is still certain.
            op->closing = cancelled ? Closing::cancelled : Closing::unseen;
            close({&op, 1});
        } else {
            ended_.push_back(op);
        }
    }
}

void Matcher::State::resume(const Event& event) {
    visibility_.set_paused(event.rank, false);
    for (const Record& part : event.parts()) {
        if (part.part == Part::completed) {
            end_request(event.rank, part, Closing::unseen);
        }
    }
    for (const Record& part : event.parts()) {
        if (part.part >= Part::skipped_sends) {
            skip(event, part);
        }
    }
    for (Tracked* op : requests_[event.rank].all()) {
        op->outlived_pause = true;
    }
}

void Matcher::State::skip(const Event& event, const Record& part) {
    const Side side = part.part == Part::skipped_sends      ? Side::send
                      : part.part == Part::skipped_receives ? Side::receive
                                                            : Side::collective;
    const bool is_open = side == Side::receive && part.request != no_request;
    const Envelope envelope = side == Side::collective ? Envelope{part.comm} : Envelope::of(part);
    if (side != Side::collective) {
        placement_.doubt_under_way(event.rank, side, envelope);
    }
    if (part.comm == no_comm || part.skipped() < 0 ||
        (!is_open && (part.peer == any || part.tag == any))) {
        visibility_.lose_count(event.rank, side, envelope, ledger_.next_order());
    } else if (side == Side::collective) {
        placement_.collectives().skip(event.rank, part.comm, part.tag, part.skipped());
    } else if (part.skipped() > 0) {
        Tracked* holder = &ledger_.make_placeholder(event.rank, side, part.skipped());
        holder->comm = part.comm;
        holder->peer = part.peer;
        holder->tag = part.tag;
        holder->call = part.call;
        if (is_open) {
            holder->request = part.request;
            holder->closed = false;
            holder->closing = Closing::open;
            holder->leader = nullptr;
            apply_late_outcome(*holder, job_.ranks[event.rank].late_outcomes);
            open_request(*holder);
        }
        placement_.enter({&holder, 1});
    }
}

void Matcher::State::pass_gaps(std::int32_t rank, std::int64_t now) {
    Rank& state = ranks_[rank];
    const std::int64_t from = std::exchange(state.next_gap_ns, never);
    bool begun = false;
    for (const Gap& gap : job_.ranks[rank].gaps) {
        const std::int64_t first_lost = gap.from_ns < gap.to_ns ? gap.from_ns + 1 : gap.to_ns;
        if (first_lost > now) {
            state.next_gap_ns = std::min(state.next_gap_ns, first_lost);
        } else if (first_lost >= from) {
            state.gaps_end_ns = std::max(state.gaps_end_ns, gap.to_ns);
            begun = true;
        }
    }
    if (begun) {
        for (const Side side : {Side::send, Side::receive, Side::collective}) {
            visibility_.lose_count(rank, side, {}, ledger_.next_order());
        }
        for (Tracked* op : requests_[rank].all()) {
            op->cancel_asked = op->cancel_asked || op->side == Side::receive;  // for all we know
        }
    }
}

inline void Matcher::State::close(std::span<Tracked* const> ops) {
    Ledger::group(ops);
    for (Tracked* op : ops) {
        ledger_.close(*op);
        placement_.close(*op);
    }
    ledger_.settle(*ops.front());
}

/// Closes the operations of a request whose end the trace does not show.
void Matcher::State::abandon(Tracked* first, Closing closing) {
    for (Tracked* next = first; next != nullptr;) {
        Tracked* op = std::exchange(next, next->sibling);
        op->closing = closing;
        close({&op, 1});
    }
}

void Matcher::State::shed() {
    std::vector<Tracked*> hoarded = find_hoarded(ledger_, visibility_, ranks_.size(), capacity_);
    for (Tracked* op : hoarded) {
        Ledger::hold(*op);
        // We will not see whether it is cancelled.
        op->cancel_asked = op->cancel_asked || (op->side == Side::receive && !op->closed);
    }
    placement_.evict(hoarded);
    for (Tracked* op : hoarded) {
        if (!op->closed) {
            abandon(requests_[op->rank].take(op->request), Closing::unseen);
        }
        ledger_.release(*op);
    }
    shed_at_ = std::max(capacity_, ledger_.in_flight() + ledger_.in_flight() / 4);
}

MatchCounts Matcher::State::finish() {
    for (std::int32_t rank = 0; std::cmp_less(rank, ranks_.size()); ++rank) {
        if (ranks_[rank].next_gap_ns != never) {
            placement_.advance(rank, ranks_[rank].next_gap_ns);
            pass_gaps(rank, never);
        }
        const bool hidden = visibility_.is_paused(rank) || !job_.ranks[rank].gaps.empty();
        for (Tracked* first : requests_[rank].all()) {
            first->outlived_pause = first->outlived_pause || visibility_.is_paused(rank);
            abandon(requests_[rank].take(first->request), hidden ? Closing::unseen : Closing::open);
        }
    }
    placement_.finish();
    return ledger_.counts();
}

Matcher::Matcher(const Job& job, std::span<Listener* const> listeners, const Selection& selection,
                 std::size_t capacity)
    : state_(std::make_unique<State>(job, listeners, selection, capacity)) {}

Matcher::~Matcher() = default;

void Matcher::feed(std::span<const Event> events) { state_->feed(events); }

MatchCounts Matcher::finish() { return state_->finish(); }

}  // namespace mpitap::matching
