// The threads' clocks at one moment. With those at a window's ends, an instance of a region can be
// cut to the window, whichever slice it ends in.
#pragma once

#include <map>
#include <tuple>

#include "core/timeline/rank_timeline.hpp"

namespace mpitap::regions {

class ClockReadings {
public:
    explicit ClockReadings(std::int64_t time_ns = never) : time_ns_(time_ns) {}

    // As in Listener.
    void begin_rank(const timeline::RankTimeline& rank);
    void on_step(const timeline::Step& step) {
        if (rank_ != nullptr && step.call.start < time_ns_) [[unlikely]] {
            follow(step);
        }
    }

    // Zero if the moment's chunk is lost.
    [[nodiscard]] index::Clocks of(std::int32_t rank, std::uint32_t thread) const;
    [[nodiscard]] std::int64_t paused_ns(std::int32_t rank) const;

    auto fields() { return std::tie(mpi_ns_, flush_ns_, paused_ns_); }

private:
    void follow(const timeline::Step& step);
    /// Adds `time_ns`, less the part of the call that comes after the moment.
    void add(const index::TimedCall& call, std::int64_t time_ns);

    std::int64_t time_ns_;
    const timeline::RankTimeline* rank_ = nullptr;  // while its slice holds the moment
    std::map<std::uint64_t, std::int64_t> mpi_ns_;  // these two by rank and thread
    std::map<std::uint64_t, std::int64_t> flush_ns_;
    std::map<std::uint64_t, std::int64_t> paused_ns_;  // by rank
};

}  // namespace mpitap::regions
