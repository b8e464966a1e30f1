#include "core/timeline/rank_timeline.hpp"

#include "core/matching/postings.hpp"
#include "core/model/limits.hpp"
#include "core/timeline/wait_state.hpp"

namespace mpitap::timeline {
namespace {

using matching::Effect;
using matching::Link;

Operations view(const std::vector<Operation*>& operations) {
    return {operations.data(), operations.size()};
}

}  // namespace

void RankTimeline::begin(std::int32_t rank, Window slice, RankState& state) {
    rank_ = rank;
    slice_ = slice;
    has_gaps_ = !job_.ranks[rank].gaps.empty();
    std::swap(state_, state);
    plain_until_ns_ = 0;
    reaching_on_.clear();
    requests_.clear();
    completed_.clear();
    free_.clear();
    for (Operation& op : memory_) {
        free_.push_back(&op);
    }
    for (const Operation& stored : state_.requests) {
        Operation& op = make_request(0) = stored;
        Request* const known =
            requests_.may_have(op.request) ? requests_.find(op.request) : nullptr;
        if (known != nullptr) {
            known->second = &op;
        } else {
            requests_.add(op.request, {&op});
        }
    }
    state_.requests.clear();
    posted_.clear();
}

inline ThreadState& RankTimeline::thread_of(std::uint32_t number) {
    std::vector<ThreadState>& threads = state_.threads;
    return !threads.empty() && threads.front().number == number ? threads.front()
                                                                : add_thread(number);
}

ThreadState& RankTimeline::add_thread(std::uint32_t number) {
    std::vector<ThreadState>& threads = state_.threads;
    auto place = std::partition_point(threads.begin(), threads.end(),
                                      [&](const ThreadState& one) { return one.number < number; });
    if (place == threads.end() || place->number != number) {
        place = threads.emplace(place);
        place->number = place->last.thread = number;
    }
    return *place;
}

void RankTimeline::follow_lifetime(const Record& head) {
    const CallInfo& call = info(head.call);
    if (call.kind == Kind::init) {
        state_.has_started = true;
        if (head.returned() && head.failure == Failure::none && state_.inits++ == 0) {
            state_.running_since_ns = head.end;
        }
    } else if (call.kind == Kind::finalize) {
        state_.inits = std::max(state_.inits - 1, 0);
        state_.running_since_ns = state_.inits == 0 ? never : state_.running_since_ns;
    } else if (call.is_mpi() && call.kind != Kind::local) {
        state_.has_started = true;  // its init is not in the trace
        state_.inits = 1;
        state_.running_since_ns = head.start;
    }
}

[[gnu::always_inline]] inline void RankTimeline::describe(Operation& op, const Record& record,
                                                          Call call, Side side) {
    static constexpr Link none;
    const Link& link = links_taken_ < links_.size() ? links_[links_taken_] : none;
    ++links_taken_;
    const bool has_partner = link.is(Link::has_partner);
    op.posting = step_.call;
    op.partner = {std::clamp<std::int64_t>(step_.call.start + link.lag_ns, 0, limits::latest_ns),
                  has_partner ? rank_ + link.rank_offset : absent, link.thread, link.site};
    op.ordinal = link.ordinal;
    op.sent_bytes = record.sent_bytes;
    op.received_bytes = record.received_bytes;
    op.rank = rank_;
    op.peer = record.peer;
    op.tag = record.tag;
    op.comm = record.comm;
    op.site = record.part == Part::started ? record.site : step_.call.site;
    op.call = call;
    op.op = record.op;
    op.side = side;
    op.match = link.match;
    op.link_flags = link.flags;
}

[[gnu::always_inline]] inline Operation& RankTimeline::make_request(std::int64_t outside_ns) {
    if (free_.empty()) [[unlikely]] {
        free_.push_back(&memory_.emplace_back());
    }
    Operation& op = *posted_.emplace_back(free_.back());
    free_.pop_back();
    static constexpr CallSpan none;
    op.completion = none;
    op.window_ns = outside_ns;
    op.polling_ns = op.late_polling_ns = op.spin_ns = op.spin_until_ns = 0;
    op.pause_edges = state_.pause_edges;
    op.interrupted = false;
    op.closing = Closing::open;
    return op;
}

void RankTimeline::abandon(Request request, Closing closing) {
    requests_.erase(request.first->request);
    for (Operation* op : {request.first, request.second}) {
        if (op != nullptr) {
            op->closing = closing;
            endings_.request(*op);
            free_.push_back(op);
        }
    }
}

[[gnu::always_inline]] inline void RankTimeline::open(Request request) {
    const std::uint64_t number = request.first->request;
    // Only a damaged trace posts a request that is open.
    if (const Request* old = requests_.may_have(number) ? requests_.find(number) : nullptr) {
        abandon(*old, Closing::unseen);
    }
    requests_.add(number, request);
}

[[gnu::always_inline]] inline void RankTimeline::share_posting() {
    std::int64_t left_ns = step_.call.nested ? 0 : step_.call.inside_ns;
    std::int64_t sharing = std::ssize(posted_);
    for (Operation* op : posted_) {
        op->posting_ns = sharing <= 1 ? left_ns : left_ns / sharing;
        left_ns -= op->posting_ns;
        --sharing;
    }
    step_.posted = view(posted_);
}

[[gnu::noinline]] void RankTimeline::post_requests(const Event& event, std::int64_t outside_ns) {
    const Record& head = *event.head;
    posted_.clear();
    matching::each_posting(
        event, [&](const Record& record, Side side) __attribute__((always_inline)) {
            Operation& op = make_request(outside_ns);
            describe(op, record, head.call, side);
            op.request = head.request;
        });
    if (!posted_.empty()) {
        share_posting();
        open({posted_[0], posted_.size() > 1 ? posted_[1] : nullptr});
    }
}

[[gnu::noinline]] void RankTimeline::start_requests(const Event& event, std::int64_t outside_ns) {
    posted_.clear();
    matching::each_start(event, [&](const Record& part, Side side) {
        Operation& op = make_request(outside_ns);
        describe(op, part, part.call, side);
        op.request = part.request;
    });
    share_posting();
    for (Operation* op : posted_) {
        open({op});
    }
}

[[gnu::always_inline]] inline void RankTimeline::post(const Event& event,
                                                      const ThreadState& thread) {
    const Record& head = *event.head;
    if (matching::is_failed_probing(head)) [[unlikely]] {
        Operation& op = blocking_[0];
        describe(op, head, head.call, Side::probe);
        op.completion = step_.call;
        op.request = no_request;
        op.closing = Closing::open;
        step_.polled = {blocking_view_.data(), 1};
    } else if (matching::leaves_request(head)) {
        post_requests(event, thread.outside_at(head.start));
    } else {
        std::size_t count = 0;
        matching::each_posting(
            event, [&](const Record& record, Side side) __attribute__((always_inline)) {
                Operation& op = blocking_[count++];
                describe(op, record, head.call, side);
                op.completion = step_.call;
                op.request = head.request;
                op.closing = head.returned() ? Closing::completed : Closing::open;
            });
        step_.posted = {blocking_view_.data(), count};
        step_.completed = {blocking_view_.data(), count};
    }
}

[[gnu::always_inline]] inline void RankTimeline::close(Operation& op, const Record& part,
                                                       Closing closing, std::int64_t outside_ns) {
    op.completion = step_.call;
    op.closing = closing;
    if (part.part == Part::completed && closing != Closing::cancelled) {
        if (op.side == Side::receive) {
            op.peer = op.peer == any && part.peer != absent ? part.peer : op.peer;
            op.tag = op.tag == any && part.tag >= 0 ? part.tag : op.tag;
        }
        if (op.side != Side::send) {
            op.received_bytes = std::max(op.received_bytes, part.received_bytes);
        }
    }
    if (op.posting.thread != step_.call.thread) [[unlikely]] {
        for (const ThreadState& thread : state_.threads) {
            if (thread.number == op.posting.thread) {
                outside_ns = thread.outside_at(step_.call.start);
            }
        }
    }
    op.window_ns = std::max<std::int64_t>(outside_ns - op.window_ns, 0);
    op.interrupted = op.pause_edges != state_.pause_edges ||
                     (has_gaps_ && has_gap(job_.ranks[rank_], op.posting.start, step_.call.start));
    completed_.push_back(&op);
}

void RankTimeline::note_polls() {
    const TimedCall& run = step_.call;
    std::int64_t left_ns = run.nested ? 0 : run.inside_ns;
    std::int64_t sharing = std::ssize(polled_);
    const auto add = [](std::int64_t& sum, std::int64_t more) {
        sum += std::min(more, limits::latest_ns - sum);
    };
    for (Operation* op : polled_) {
        const std::int64_t share_ns = left_ns / std::max<std::int64_t>(sharing--, 1);
        left_ns -= share_ns;
        add(op->polling_ns, share_ns);
        if (is_awaited_by_polls(*op)) {
            add(op->late_polling_ns, run.part_within(share_ns, {0, op->partner.ready_ns}));
        }
        op->spin_until_ns = spin_until(run);
        op->spin_ns = op->spin_until_ns != 0 ? run.end - run.start - run.inside_ns : 0;
    }
    step_.polled = view(polled_);
}

[[gnu::noinline]] void RankTimeline::follow_requests(const Event& event, std::int64_t outside_ns) {
    // Those of the last such step stay valid until now.
    free_.insert(free_.end(), completed_.begin(), completed_.end());
    completed_.clear();
    polled_.clear();
    for (const Record& part : event.parts()) {
        const Request* const found = requests_.find(part.request);
        if (found == nullptr) {
            continue;
        }
        const Request request = *found;
        if (Closing closing = Closing::open; matching::ends_request(*event.head, part, closing)) {
            requests_.erase(part.request);
            close(*request.first, part, closing, outside_ns);
            if (request.second != nullptr) [[unlikely]] {
                close(*request.second, part, closing, outside_ns);
            }
        } else if (part.part == Part::awaited && step_.call.polls) {
            polled_.push_back(request.first);
            if (request.second != nullptr) {
                polled_.push_back(request.second);
            }
        }
    }
    if (event->call == Call::resume) [[unlikely]] {
        // They ended at some time in the pause.
        for (Operation* op : completed_) {
            op->completion = {};
            op->closing = Closing::unseen;
            endings_.request(*op);
        }
        return;
    }
    step_.completed = view(completed_);
    if (!polled_.empty()) {
        note_polls();
    }
}

/// Nearly all events are `plain`, which spares them the tests for what is rare.
template <bool plain>
[[gnu::always_inline]] inline Step& RankTimeline::follow(const Event& event, ThreadState& thread) {
    const Record& head = *event.head;
    const std::int64_t start = head.start;
    const std::int64_t end = plain ? head.end : end_of(head, job_);
    const bool is_mpi = plain || info(head.call).is_mpi();
    const bool is_folded = !plain && head.is(flags::folded);
    const bool polls = is_folded && head.returned();
    const bool divides = plain || divides_time(head);
    // Member by member: to copy a whole value just after writing its members stalls the processor.
    TimedCall& call = step_.call;
    call.start = start;
    call.end = end;
    call.site = head.site;
    call.thread = event.thread;
    call.region = thread.region();
    call.call = head.call;
    call.returned = plain || head.returned();
    call.polls = polls;
    call.nested = !plain && head.is(flags::nested);
    call.inside_ns = polls ? std::min(head.inside(), end - start) : end - start;
    call.repeats = is_folded ? std::clamp<std::int64_t>(head.repeats(), 1, limits::latest_ns) : 1;
    step_.event.head = event.head;
    step_.event.part_count = event.part_count;
    step_.event.rank = event.rank;
    step_.event.thread = event.thread;
    step_.thread = &thread;
    step_.posted = {};
    step_.completed = {};
    step_.polled = {};
    step_.divides_time = divides;

    const std::int64_t from = std::max(start, thread.busy_until_ns);
    if (divides) {
        step_.before.from_ns = thread.busy_until_ns;
        step_.before.to_ns = from;
        step_.before.region = call.region;
        step_.before.state = plain ? Between::State::computing : since_last(thread, start).state;
    }
    if (!is_mpi) {
        follow_tracer(event, thread);
    } else {
        if (!plain && (info(head.call).starts_or_ends() || !state_.has_started)) {
            follow_lifetime(head);
        }
        const Effect effect = matching::effect_of(head.call).effect;
        if (effect == Effect::posts) {
            post(event, thread);
        } else if (effect == Effect::requests) {
            follow_requests(event, thread.outside_at(start));
        } else if (effect == Effect::starts) {
            start_requests(event, thread.outside_at(start));
        }
    }
    if (divides) {
        const std::int64_t until =
            polls ? from + std::min(call.inside_ns, limits::latest_ns - from) : std::max(from, end);
        thread.has_called = true;
        thread.last = call;
        thread.busy_from_ns = from;
        thread.busy_until_ns = until;
        thread.pause_edges = state_.pause_edges;
        if (is_mpi || head.call != Call::flush) {
            thread.from = {head.site, head.call};
            thread.mpi_ns += is_mpi ? until - from : 0;
        } else {
            thread.flush_ns += until - from;
        }
        if (!step_.completed.empty()) {
            thread.completed_ns = start;
        }
    }
    if (!plain && end > slice_.to_ns) {
        reaching_on_.push_back({call, awaited_in(step_)});
    }
    return step_;
}

Step& RankTimeline::feed(const Event& event) {
    const Record& head = *event.head;
    ThreadState& thread = thread_of(event.thread);
    if (head.flags == 0 && head.end < plain_until_ns_ && thread.pause_edges == state_.pause_edges &&
        info(head.call).is_mpi() && !info(head.call).starts_or_ends()) [[likely]] {
        return follow<true>(event, thread);
    }
    return feed_rare(event, thread);
}

[[gnu::noinline]] Step& RankTimeline::feed_rare(const Event& event, ThreadState& thread) {
    follow<false>(event, thread);
    plain_until_ns_ = state_.has_started && !state_.is_paused() && !has_gaps_ ? slice_.to_ns : 0;
    return step_;
}

void RankTimeline::end() {
    const bool is_last = slice_.to_ns == never;
    std::vector<Request> ended;
    requests_.for_each([&](std::uint64_t, const Request& request) {
        if (is_last || request.first->is(Link::leaked)) {
            ended.push_back(request);
        }
    });
    std::sort(ended.begin(), ended.end(), [](const Request& one, const Request& other) {
        return one.first->request < other.first->request;
    });
    const bool is_hidden = has_gaps_ || (is_last && state_.is_paused());
    for (const Request& request : ended) {
        abandon(request, is_hidden ? Closing::unseen : Closing::open);
    }
    for (ThreadState& thread : state_.threads) {
        while (is_last && !thread.regions.empty()) {
            close_region(thread, last_sign_of(thread), false);
        }
    }
}

void RankTimeline::advance(Window slice, const std::function<bool(std::uint32_t)>& goes_on,
                           RankState& state) {
    slice_ = slice;
    state_.running_since_ns = std::max(state_.running_since_ns, slice.from_ns);
    std::erase_if(state_.calls,
                  [&](const CarriedCall& carried) { return carried.call.end <= slice.from_ns; });
    state_.calls.insert(state_.calls.end(), reaching_on_.begin(), reaching_on_.end());
    reaching_on_.clear();

    std::vector<const Operation*> open;
    std::vector<std::uint32_t> posters;
    each_request([&](const Operation& op) {
        open.push_back(&op);
        posters.push_back(op.posting.thread);
    });
    std::stable_sort(open.begin(), open.end(), [](const Operation* one, const Operation* other) {
        return one->request < other->request;
    });
    if (state_.threads.size() > 1) {
        // The critical path of a rank that died ends on the thread that called last.
        std::sort(posters.begin(), posters.end());
        std::int64_t latest_ns = 0;
        for (const ThreadState& thread : state_.threads) {
            latest_ns = std::max(latest_ns, thread.last.returned ? thread.busy_until_ns : 0);
        }
        std::erase_if(state_.threads, [&](const ThreadState& thread) {
            return thread.busy_until_ns < std::min(latest_ns, slice.from_ns) &&
                   thread.last.end <= slice.from_ns && thread.regions.empty() &&
                   !goes_on(thread.number) &&
                   !std::binary_search(posters.begin(), posters.end(), thread.number);
        });
    }
    state = state_;
    for (const Operation* op : open) {
        state.requests.push_back(*op);
    }
}

}  // namespace mpitap::timeline
