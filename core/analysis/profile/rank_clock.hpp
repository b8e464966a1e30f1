// Divides one rank's elapsed time into parts that add up to it, whatever its threads do at once.
#pragma once

#include <array>
#include <cstdint>
#include <tuple>
#include <vector>

#include "core/timeline/rank_timeline.hpp"
#include "core/timeline/scope.hpp"

namespace mpitap::profile {

struct RankTime {
    /// From the return of init to the call of finalize: the sum of the five parts below.
    std::int64_t elapsed_ns = 0;
    std::int64_t outside_ns = 0;
    std::int64_t mpi_ns = 0;  // with at least one thread in MPI
    std::int64_t flush_ns = 0;
    std::int64_t paused_ns = 0;
    std::int64_t lost_ns = 0;  // in gaps

    auto fields() { return std::tie(elapsed_ns, outside_ns, mpi_ns, flush_ns, paused_ns, lost_ns); }
};

/// What adds up from slice to slice.
struct ClockedTime {
    RankTime time;  // without any polls in MPI
    std::int64_t polled_ns = 0;
    std::int64_t poll_runs_ns = 0;  // the time that only runs of polls cover

    /// Polls need not be spread evenly over their run, so they are fitted in only at the end.
    [[nodiscard]] RankTime total() const;

    auto fields() { return std::tie(time, polled_ns, poll_runs_ns); }
};

class RankClock {
public:
    RankClock(const Job& job, const timeline::Scope& scope) : job_(job), scope_(scope) {}

    void begin(const timeline::RankTimeline& rank);
    void feed(const timeline::Step& step) {
        // Mostly a call follows all before it, and lengthens every layer alike.
        const timeline::TimedCall& timed = step.call;
        if (timed.start >= plain_from_ns_ && timed.end < plain_until_ns_ && step.selected &&
            step.event->flags == 0 && info(timed.call).is_mpi() &&
            !info(timed.call).starts_or_ends()) [[likely]] {
            plain_ns_ += timed.inside_ns;
            plain_from_ns_ = timed.end;
        } else {
            feed_slowly(step);
        }
    }
    /// The time within the slice and the scope.
    ClockedTime finish();

private:
    /// Each layer is the union of its own intervals and those of the layers before it, so a moment
    /// belongs to the first layer that has it.
    enum Layer : std::uint8_t { flush, call, poll_run, paused, lost, layers };

    struct Union {
        std::int64_t length = 0;
        std::int64_t until = 0;
    };

    void cover(Layer layer, std::int64_t start, std::int64_t end);
    void cover_plain_calls();
    void feed_slowly(const timeline::Step& step);
    void add(const timeline::TimedCall& timed);
    void catch_up(std::int64_t time_ns);
    void follow_state(std::int64_t time_ns);
    void count_from(std::int64_t time_ns, bool counts);

    const Job& job_;
    const timeline::Scope& scope_;
    const timeline::RankTimeline* timeline_ = nullptr;
    Window window_;  // its start moves up, so that nothing reaches back past a reading

    std::array<Union, layers> unions_{};
    std::array<std::int64_t, layers> counted_{};
    std::int64_t elapsed_ns_ = 0;
    std::int64_t polled_ns_ = 0;
    std::int64_t paused_since_ = never;
    // Calls between these times need no more than adding to `plain_ns_`.
    std::int64_t plain_from_ns_ = 0;
    std::int64_t plain_until_ns_ = 0;
    std::int64_t plain_ns_ = 0;
    std::vector<Gap> gaps_;  // those still to come, the earliest last
    bool counting_ = false;
};

}  // namespace mpitap::profile
