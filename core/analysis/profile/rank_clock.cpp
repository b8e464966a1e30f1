#include "core/analysis/profile/rank_clock.hpp"

#include <algorithm>

namespace mpitap::profile {

void RankClock::begin(const timeline::RankTimeline& rank) {
    timeline_ = &rank;
    window_ = scope_.window().clip(rank.slice());
    unions_ = {};
    counted_ = {};
    elapsed_ns_ = polled_ns_ = 0;
    counting_ = false;
    gaps_ = job_.ranks[rank.rank()].gaps;
    std::sort(gaps_.begin(), gaps_.end(),
              [](const Gap& a, const Gap& b) { return a.from_ns > b.from_ns; });
    follow_state(rank.slice().from_ns);
    for (const timeline::CarriedCall& carried : rank.state().calls) {
        add(carried.call);
    }
    plain_from_ns_ = std::max(window_.from_ns, unions_.back().until);
}

void RankClock::cover(Layer layer, std::int64_t start, std::int64_t end) {
    start = window_.clip(start);
    end = window_.clip(end);
    for (std::size_t index = layer; index < layers; ++index) {
        Union& covered = unions_[index];
        const std::int64_t until = std::max(end, covered.until);
        covered.length += until - std::min(until, std::max(start, covered.until));
        covered.until = until;
    }
}

void RankClock::cover_plain_calls() {
    for (std::size_t layer = call; layer < layers && plain_ns_ > 0; ++layer) {
        unions_[layer].length += plain_ns_;
        unions_[layer].until = plain_from_ns_;
    }
    plain_ns_ = 0;
}

/// Adds the pause and the gaps that began by now, since unions take intervals in order of start.
void RankClock::catch_up(std::int64_t time_ns) {
    for (; !gaps_.empty() && gaps_.back().from_ns <= time_ns; gaps_.pop_back()) {
        const Gap& gap = gaps_.back();
        if (paused_since_ < gap.from_ns) {
            cover(paused, paused_since_, gap.from_ns);
        }
        cover(lost, gap.from_ns, std::min(gap.to_ns, job_.ranks[timeline_->rank()].last_ns));
    }
    if (paused_since_ != never) {
        cover(paused, paused_since_, time_ns);
    }
}

void RankClock::follow_state(std::int64_t time_ns) {
    const timeline::RankState& state = timeline_->state();
    const auto is_inside = [&](const timeline::ThreadState& thread) {
        return scope_.has_region(thread.region());
    };
    const bool counts = state.running_since_ns != never &&
                        (!scope_.is_region_only() ||
                         std::any_of(state.threads.begin(), state.threads.end(), is_inside));
    count_from(counts ? std::max(time_ns, state.running_since_ns) : time_ns, counts);
    paused_since_ = state.paused_since_ns;
    plain_until_ns_ = !counts || state.is_paused()
                          ? 0
                          : std::min(window_.to_ns, gaps_.empty() ? never : gaps_.back().from_ns);
}

void RankClock::add(const timeline::TimedCall& timed) {
    if (!counting_ || !scope_.has_region(timed.region)) {
        return;
    }
    if (timed.call == Call::flush) {
        cover(flush, timed.start, timed.end);
    } else if (info(timed.call).is_mpi() && !timed.nested) {
        cover(timed.polls ? poll_run : call, timed.start, timed.end);
        polled_ns_ += timed.polls ? timed.inside_within(window_) : 0;
    }
}

void RankClock::feed_slowly(const timeline::Step& step) {
    cover_plain_calls();
    catch_up(step.call.start);
    follow_state(step.call.start);
    add(step.call);
    plain_from_ns_ = std::max(window_.from_ns, unions_.back().until);
}

/// What is counted is the difference of two readings: one at the start, and one at the stop.
void RankClock::count_from(std::int64_t time_ns, bool counts) {
    if (counts == counting_) {
        return;
    }
    const std::int64_t now = window_.from_ns = window_.clip(time_ns);
    counting_ = counts;
    const std::int64_t sign = counting_ ? -1 : 1;
    elapsed_ns_ += sign * now;
    for (std::size_t layer = 0; layer < layers; ++layer) {
        const Union& covered = unions_[layer];
        counted_[layer] += sign * (covered.length - std::max<std::int64_t>(covered.until - now, 0));
    }
}

ClockedTime RankClock::finish() {
    cover_plain_calls();
    const std::int64_t end = std::max(job_.ranks[timeline_->rank()].last_ns, unions_[call].until);
    catch_up(end);
    count_from(end, false);
    RankTime time{.elapsed_ns = elapsed_ns_};
    time.flush_ns = counted_[flush];
    time.mpi_ns = counted_[call] - counted_[flush];
    time.paused_ns = counted_[paused] - counted_[poll_run];
    time.lost_ns = counted_[lost] - counted_[paused];
    time.outside_ns = elapsed_ns_ - time.flush_ns - time.mpi_ns - time.paused_ns - time.lost_ns;
    return {time, polled_ns_, counted_[poll_run] - counted_[call]};
}

RankTime ClockedTime::total() const {
    RankTime all = time;
    all.mpi_ns += std::min(polled_ns, poll_runs_ns);
    all.outside_ns -= std::min(polled_ns, poll_runs_ns);
    return all;
}

}  // namespace mpitap::profile
