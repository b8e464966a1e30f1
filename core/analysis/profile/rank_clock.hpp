// Divides one rank's elapsed time into parts that add up to it, whatever its threads do at once.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/model/trace.hpp"

namespace mpitap::profile {

struct RankTime {
    /// From the return of init to the call of finalize: the sum of the five parts below.
    std::int64_t elapsed_ns = 0;
    std::int64_t outside_ns = 0;
    std::int64_t mpi_ns = 0;  // with at least one thread in MPI
    std::int64_t flush_ns = 0;
    std::int64_t paused_ns = 0;
    std::int64_t lost_ns = 0;  // in gaps
};

class RankClock {
public:
    /// If `in_region_only`, time counts only between enter_region() and leave_region().
    RankClock(const Job& job, std::int32_t rank, Window window, bool in_region_only);

    /// The rank's events, from its first. `inside_ns` is the event's Cost::time_ns.
    void feed(const Record& head, std::int64_t inside_ns);
    /// Once for each thread that is in the region.
    void enter_region(std::int64_t time_ns);
    void leave_region(std::int64_t time_ns);

    RankTime finish();

private:
    /// Each layer is the union of its own intervals and those of the layers before it, so a moment
    /// belongs to the first layer that has it.
    enum Layer : std::uint8_t { flush, call, poll_run, paused, lost, layers };

    struct Union {
        std::int64_t length = 0;
        std::int64_t until = 0;
    };

    void cover(Layer layer, std::int64_t start, std::int64_t end);
    void catch_up(std::int64_t time_ns);
    void start_or_stop(std::int64_t time_ns);
    void follow_lifetime(const Record& head);

    const Job* job_;
    const RankInfo* rank_;
    Window window_;  // its start moves up, so that nothing reaches back past a reading
    std::array<Union, layers> unions_{};
    std::array<std::int64_t, layers> counted_{};
    std::int64_t elapsed_ns_ = 0;
    std::int64_t polled_ns_ = 0;
    std::int64_t paused_since_ = never;
    std::int64_t next_gap_ns_ = never;
    std::vector<Gap> gaps_;   // those still to come, the earliest last
    std::int32_t inits_ = 0;  // MPI_Init and sessions that are open
    std::int32_t threads_in_region_;
    bool has_started_ = false;
    bool counting_ = false;
};

}  // namespace mpitap::profile
