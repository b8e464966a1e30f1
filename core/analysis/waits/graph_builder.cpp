#include "core/analysis/waits/graph_builder.hpp"

namespace mpitap::waits {
namespace {

using index::TimedCall;
using timeline::Between;

/// Copies a short list, so that a wide job's graph has no slack.
template <typename Item>
std::vector<Item> take_items(std::vector<Item>& items) {
    if (items.size() < std::max<std::size_t>(items.capacity() / 2, 1024)) {
        return items;
    }
    std::vector<Item> next;
    next.reserve(items.size() + items.size() / 4);
    return std::exchange(items, std::move(next));
}

}  // namespace

void GraphBuilder::begin(std::uint32_t slice) {
    graph_ = {outline_.slice(slice), {}, std::vector<std::uint32_t>(outline_.ranks.size())};
    graph_.threads.reserve(outline_.ranks.size());
}

inline GraphBuilder::Draft& GraphBuilder::draft_of(std::uint32_t thread) {
    return current_ != nullptr && current_->id.number == thread ? *current_ : find_draft(thread);
}

[[gnu::noinline]] GraphBuilder::Draft& GraphBuilder::find_draft(std::uint32_t thread) {
    const auto [place, is_new] = places_.try_emplace(thread, places_.size());
    drafts_.resize(std::max(drafts_.size(), places_.size()));
    current_ = &drafts_[place->second];
    if (is_new) {
        current_->id = {rank_, thread};
        current_->legs.clear();
        current_->waits.clear();
        current_->jumps.clear();
        current_->polls.clear();
        current_->loops.clear();
        current_->begins = false;
        current_->is_free = true;
    }
    return *current_;
}

inline Leg GraphBuilder::leg_of(const index::CallSpan& call, Window busy) const {
    return {busy.from_ns, busy.to_ns, lines_[call.site], none, call.call, call.region};
}

inline Leg& GraphBuilder::add_leg(Draft& draft, const Between& before) {
    Activity activity = Activity::computing;
    if (draft.legs.empty()) [[unlikely]] {
        const std::int64_t from_ns = std::min(outline_.ranks[rank_].work_from_ns, before.to_ns);
        draft.legs.push_back({from_ns, from_ns});
        draft.begins = true;
        activity = Activity::beginning;
    }
    if (before.state != Between::State::computing) [[unlikely]] {
        activity = before.state == Between::State::paused ? Activity::paused : Activity::lost;
    }
    Leg& leg = draft.legs.emplace_back();
    leg.start = before.to_ns;
    leg.region = before.region;
    leg.activity = activity;
    return leg;
}

/// A call that ends with the slice is not carried into the next, so its jump belongs here.
inline void GraphBuilder::add_jump(Draft& draft, std::int64_t at_ns, const index::Partner& partner,
                                   std::int64_t call_end, std::uint32_t polls) const {
    if (at_ns < graph_.slice.to_ns || call_end == graph_.slice.to_ns) [[likely]] {
        draft.jumps.emplace_back() = {at_ns, {partner.rank, partner.thread}, polls};
    } else {
        draft.is_free = false;
    }
}

inline void GraphBuilder::add_wait(Draft& draft, const TimedCall& call,
                                   const index::Awaited& awaited, bool is_latest) {
    const index::Partner& partner = awaited.partner;
    const Window window = scope_.window();
    const bool holds = is_latest && call.returned && !call.polls && partner.ready_ns <= call.end;
    if (holds) {
        add_jump(draft, partner.ready_ns, partner, call.end, none);
    } else if (call.polls && !call.nested) {
        draft.loops.push_back({call, partner, is_latest ? std::uint32_t(draft.legs.size()) : none});
    }
    const std::int64_t until_ns = std::min({partner.ready_ns, call.end, window.to_ns});
    if (until_ns > std::max(call.start, window.from_ns)) {
        if (holds) {
            draft.legs.back().wait = draft.waits.size();
        }
        Wait& wait = draft.waits.emplace_back();
        wait.start = call.start;
        wait.until_ns = until_ns;
        wait.ready_ns = partner.ready_ns;
        wait.time_ns = scope_.has(rank_, call) ? timeline::waited_within(call, awaited, window) : 0;
        wait.place = {lines_[call.site], call.call, timeline::wait_kind(awaited)};
        wait.partner = {partner.rank, partner.thread};
        wait.is_cut = call.start < graph_.slice.from_ns || call.end > graph_.slice.to_ns;
    }
}

void GraphBuilder::resume(const timeline::ThreadState& thread,
                          std::span<const index::CarriedCall> calls) {
    std::vector<Leg>& legs = draft_of(thread.number).legs;
    legs.push_back(leg_of(thread.last, {thread.busy_from_ns, thread.busy_until_ns}));
    // Runs of polls that overlap have their time inside MPI one after another.
    for (auto earlier = calls.rbegin();
         legs.back().start > graph_.slice.from_ns && earlier != calls.rend(); ++earlier) {
        const TimedCall& call = earlier->call;
        if (call.thread == thread.number && !call.nested && !(thread.last == call)) {
            const std::int64_t end = legs.back().start;
            legs.push_back(leg_of(call, {end - std::min(call.inside_ns, end), end}));
        }
    }
    const std::int64_t from_ns = std::min(legs.back().start, graph_.slice.from_ns);
    legs.push_back({from_ns, from_ns, lines_[thread.from.site], none, thread.from.call});
    std::reverse(legs.begin(), legs.end());
}

void GraphBuilder::begin_rank(const timeline::RankTimeline& rank) {
    rank_ = rank.rank();
    current_ = nullptr;
    places_.clear();
    const timeline::RankState& state = rank.state();
    for (const timeline::ThreadState& thread : state.threads) {
        if (thread.has_called) {
            resume(thread, state.calls);
        }
    }
    for (const index::CarriedCall& carried : state.calls) {
        if (carried.awaited.partner.is_known()) {
            const auto is_its_latest = [&](const timeline::ThreadState& thread) {
                return thread.has_called && thread.last == carried.call;
            };
            add_wait(draft_of(carried.call.thread), carried.call, carried.awaited,
                     std::any_of(state.threads.begin(), state.threads.end(), is_its_latest));
        }
    }
}

[[gnu::flatten]] void GraphBuilder::add(const timeline::Step& step) {
    Draft& draft = draft_of(step.call.thread);
    if (step.divides_time) [[likely]] {
        Leg& leg = add_leg(draft, step.before);
        leg.end = step.thread->busy_until_ns;
        leg.site = lines_[step.call.site];
        leg.call = step.call.call;
        leg.call_region = step.call.region;
    }
    if (const index::Awaited awaited = timeline::awaited_in(step); awaited.partner.is_known()) {
        add_wait(draft, step.call, awaited, step.divides_time);
    }
}

void GraphBuilder::judge_loops(Draft& draft) const {
    for (const auto& [run, partner, next_leg] : draft.loops) {
        const Leg* next = next_leg != none ? &draft.legs[next_leg] : nullptr;
        const std::int64_t next_ns = next != nullptr ? next->start : run.start;
        const bool goes_on = next == nullptr || next_ns < run.end ||
                             info(next->call).acts_on_requests() || info(next->call).is_probe();
        const std::int64_t latest_ns = timeline::spin_until(run);
        if (goes_on && latest_ns != 0 && next_ns <= latest_ns &&
            partner.ready_ns <= std::max(run.end, next_ns)) {
            add_jump(draft, std::min(partner.ready_ns, run.end), partner, run.end,
                     draft.polls.size());
            draft.polls.push_back(leg_of(run, {run.start, run.end}));
        }
    }
    std::stable_sort(draft.jumps.begin(), draft.jumps.end(),
                     [](const Jump& one, const Jump& other) { return one.at_ns < other.at_ns; });
}

void GraphBuilder::end_rank(const timeline::RankTimeline& rank,
                            std::span<const index::NextCall> next_calls) {
    graph_.first_of[rank_] = graph_.threads.size();
    for (const timeline::ThreadState& thread : rank.state().threads) {
        Draft& draft = draft_of(thread.number);
        index::NextCall next{thread.number, rank.last_sign_of(thread), {}};
        const bool goes_on = !next_calls.empty() && next_calls.front().thread == thread.number;
        if (goes_on) {
            next = next_calls.front();
            next_calls = next_calls.subspan(1);
        }
        Leg& last = add_leg(draft, rank.since_last(thread, next.start_ns));
        last.end = last.start;
        last.site = lines_[next.point.site];
        last.call = next.point.call;
        if (!goes_on && last.activity == Activity::computing) {
            last.activity = Activity::ending;
        }
        if (!draft.loops.empty()) {
            judge_loops(draft);
        }
        graph_.threads.push_back({draft.id,
                                  take_items(draft.legs),
                                  take_items(draft.waits),
                                  take_items(draft.jumps),
                                  draft.polls,
                                  draft.begins,
                                  draft.is_free && goes_on,
                                  {},
                                  {}});
    }
}

}  // namespace mpitap::waits
