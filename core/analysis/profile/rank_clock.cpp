#include "core/analysis/profile/rank_clock.hpp"

#include <algorithm>

#include "core/timeline/duration.hpp"

namespace mpitap::profile {

RankClock::RankClock(const Job& job, std::int32_t rank, Window window, bool in_region_only)
    : job_(&job),
      rank_(&job.ranks[rank]),
      window_(window),
      gaps_(rank_->gaps),
      threads_in_region_(in_region_only ? 0 : 1) {
    std::sort(gaps_.begin(), gaps_.end(),
              [](const Gap& a, const Gap& b) { return a.from_ns > b.from_ns; });
    next_gap_ns_ = gaps_.empty() ? never : gaps_.back().from_ns;
}

inline void RankClock::cover(Layer layer, std::int64_t start, std::int64_t end) {
    start = timeline::clipped(start, window_);
    end = timeline::clipped(end, window_);
    for (std::size_t index = layer; index < layers; ++index) {
        Union& covered = unions_[index];
        const std::int64_t until = std::max(end, covered.until);
        covered.length += until - std::min(until, std::max(start, covered.until));
        covered.until = until;
    }
}

/// Adds the pause and the gaps that began by now, since unions take intervals in order of start.
void RankClock::catch_up(std::int64_t time_ns) {
    while (!gaps_.empty() && next_gap_ns_ <= time_ns) {
        if (paused_since_ < next_gap_ns_) {
            cover(paused, paused_since_, next_gap_ns_);
        }
        cover(lost, next_gap_ns_, std::min(gaps_.back().to_ns, rank_->last_ns));
        gaps_.pop_back();
        next_gap_ns_ = gaps_.empty() ? never : gaps_.back().from_ns;
    }
    if (paused_since_ != never) {
        cover(paused, paused_since_, time_ns);
    }
}

void RankClock::feed(const Record& head, std::int64_t inside_ns) {
    if (paused_since_ != never || next_gap_ns_ <= head.start) {
        catch_up(head.start);
    }
    const Kind kind = info(head.call).kind;
    if (kind <= Kind::finalize || !has_started_) {
        follow_lifetime(head);
    }
    if (!counting_ || head.is(flags::outside_region)) {
        return;
    }
    if (kind == Kind::flush) {
        cover(flush, head.start, head.returned() ? head.end : rank_->last_ns);
    } else if (kind < Kind::init || head.is(flags::nested)) {
        return;
    } else if (head.is(flags::folded)) {
        cover(poll_run, head.start, timeline::known_end(head, *job_));
        polled_ns_ += inside_ns;
    } else {
        cover(call, head.start, timeline::known_end(head, *job_));
    }
}

void RankClock::follow_lifetime(const Record& head) {
    const Kind kind = info(head.call).kind;
    if (kind == Kind::pause || kind == Kind::resume) {
        paused_since_ = kind == Kind::pause ? head.start : never;
    } else if (kind == Kind::init) {
        has_started_ = true;
        if (head.returned() && head.failure == Failure::none && inits_++ == 0) {
            start_or_stop(head.end);
        }
    } else if (kind == Kind::finalize) {
        inits_ = std::max(inits_ - 1, 0);
        start_or_stop(head.start);
    } else if (kind > Kind::finalize && kind != Kind::local) {
        has_started_ = true;  // its init is not in the trace
        inits_ = 1;
        start_or_stop(head.start);
    }
}

void RankClock::enter_region(std::int64_t time_ns) {
    catch_up(time_ns);
    ++threads_in_region_;
    start_or_stop(time_ns);
}

void RankClock::leave_region(std::int64_t time_ns) {
    catch_up(time_ns);
    --threads_in_region_;
    start_or_stop(time_ns);
}

/// What is counted is the difference of two readings: one at the start, and one at the stop.
void RankClock::start_or_stop(std::int64_t time_ns) {
    const std::int64_t now = window_.from_ns = timeline::clipped(time_ns, window_);
    const bool wanted = inits_ > 0 && threads_in_region_ > 0;
    if (wanted == counting_) {
        return;
    }
    counting_ = wanted;
    const std::int64_t sign = counting_ ? -1 : 1;
    elapsed_ns_ += sign * now;
    for (std::size_t layer = 0; layer < layers; ++layer) {
        const Union& covered = unions_[layer];
        counted_[layer] += sign * (covered.length - std::max<std::int64_t>(covered.until - now, 0));
    }
}

RankTime RankClock::finish() {
    const std::int64_t end = std::max(rank_->last_ns, unions_[call].until);
    catch_up(end);
    inits_ = 0;
    start_or_stop(end);

    RankTime time{.elapsed_ns = elapsed_ns_};
    time.flush_ns = counted_[flush];
    time.mpi_ns = counted_[call] - counted_[flush] +
                  std::min(polled_ns_, counted_[poll_run] - counted_[call]);
    time.paused_ns = counted_[paused] - counted_[poll_run];
    time.lost_ns = counted_[lost] - counted_[paused];
    time.outside_ns = elapsed_ns_ - time.flush_ns - time.mpi_ns - time.paused_ns - time.lost_ns;
    return time;
}

}  // namespace mpitap::profile
