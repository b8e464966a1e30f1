#include "core/analysis/waits/history.hpp"

#include "core/timeline/duration.hpp"

namespace mpitap::waits {
namespace {

/// Legs made between two summings, at least; few enough to stay in the cache.
constexpr std::size_t batch_legs = 4096;
constexpr std::size_t shortest_summed_chain = 16;
/// A thread whose calls get ever shorter has a long list of longer ones.
constexpr int most_blame_steps = 64;

/// Each rank may carry a path of its own, so a wide job gets a coarser timeline.
std::int64_t resolution_of(const Job& job, Window window) {
    const auto ranks = std::max<std::int64_t>(std::ssize(job.ranks), 1);
    const std::int64_t steps = std::clamp<std::int64_t>((1 << 21) / ranks, 128, 2048);
    return (timeline::clipped(job.duration_ns, window) - window.from_ns) / steps;
}

bool is_link(const Leg* leg) { return leg != nullptr && leg->children == 1 && leg->holders == 0; }

}  // namespace

History::History(const Job& job, Window window)
    : window_(window), resolution_ns_(resolution_of(job, window)), tidy_at_(batch_legs) {}

void History::leave_path(Leg* leg) {
    while (true) {
        Leg* parent = std::exchange(leg->parent, nullptr);
        if (leg->summary != 0) {
            summaries_[leg->summary].reset();
            free_summaries_.push_back(std::exchange(leg->summary, 0));
        }
        if (leg->shorter == 0) {
            legs_.free(leg);
            drop_longer(leg->longer);
        }
        if (parent == nullptr || --parent->children > 0 || parent->holders > 0) {
            return;
        }
        leg = parent;
    }
}

void History::redirect(Leg& waiter, Leg& cause) {
    // Time must pass somewhere, or two waits of one instant could each lead to the other.
    if (cause.end > waiter.call_end || cause.call_end == waiter.call_end) {
        return;
    }
    ++cause.children;
    waiter.path_start = cause.end;
    drop_parent(std::exchange(waiter.parent, &cause));
}

Blame History::blame(const Leg& last, std::int64_t since) {
    const Leg* found = &last;
    bool in_call = false;
    std::int64_t most = 0;
    const Leg* leg = &last;
    for (int step = 0; leg != nullptr && leg->end > since && step < most_blame_steps; ++step) {
        const std::int64_t stretch = leg->end - std::max(leg->call_end, since);
        const std::int64_t call = leg->call_end - std::max(leg->start, since);
        if (std::max(stretch, call) > most) {
            most = std::max(stretch, call);
            in_call = call > stretch;
            found = leg;
        }
        leg = leg->longer;
    }
    const Culprit cause{found->rank, in_call ? found->codes.call : found->codes.stretch};
    // A call that had stopped waiting before `since` is itself the delay.
    const bool passed_on = in_call && found->origin.rank != absent &&
                           found->path_start - std::max(found->start, since) >= most / 2;
    return {cause, passed_on ? found->origin : cause};
}

void History::sum_chains() {
    const std::size_t before = legs_.in_use();
    legs_.for_each([&](const Leg& leg) {
        if (is_link(leg.parent) && !is_link(&leg)) {
            chain_.clear();
            for (Leg* link = leg.parent; is_link(link); link = link->parent) {
                chain_.push_back(link);
            }
            if (chain_.size() >= shortest_summed_chain) {
                sum_chain();
            }
        }
    });
    // The pool is as large as `before`, and looking through it must pay.
    tidy_at_ = std::max(legs_.in_use() + legs_.in_use() / 2 + batch_legs, before - before / 3);
}

/// Leaves the newest leg of `chain_` to stand for all of it.
void History::sum_chain() {
    Leg& newest = *chain_.front();
    Leg& oldest = *chain_.back();
    std::uint32_t summary = std::exchange(oldest.summary, 0);
    if (summary == 0) {
        if (free_summaries_.empty()) {
            free_summaries_.push_back(summaries_.size());
            summaries_.emplace_back();
        }
        summary = free_summaries_.back();
        free_summaries_.pop_back();
        summaries_[summary] = std::make_unique<Path>(resolution_ns_);
        add_to(*summaries_[summary], oldest);
    }
    std::for_each(chain_.rbegin() + 1, chain_.rend(),
                  [&](const Leg* leg) { add_to(*summaries_[summary], *leg); });
    // The newest's old summary, if any, goes with the legs that are dropped.
    oldest.summary = std::exchange(newest.summary, summary);
    drop_parent(std::exchange(newest.parent, std::exchange(oldest.parent, nullptr)));
}

void History::add_to(Path& path, const Leg& leg) const {
    if (leg.summary != 0) {
        path.add(*summaries_[leg.summary]);
        return;
    }
    const std::int64_t call_end = timeline::clipped(leg.call_end, window_);
    if (leg.call_selected) {
        path.add({leg.rank, leg.codes.call}, timeline::clipped(leg.path_start, window_), call_end);
    }
    if (leg.stretch_selected) {
        path.add({leg.rank, leg.codes.stretch}, call_end, timeline::clipped(leg.end, window_));
    }
}

Path History::path_to(const Leg* last) const {
    std::vector<const Leg*> chain;
    for (const Leg* leg = last; leg != nullptr; leg = leg->parent) {
        chain.push_back(leg);
    }
    Path path(resolution_ns_);
    std::for_each(chain.rbegin(), chain.rend(), [&](const Leg* leg) { add_to(path, *leg); });
    return path;
}

}  // namespace mpitap::waits
