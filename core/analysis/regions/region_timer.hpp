// Times each instance of a region, and gathers its counters and parameters.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/model/trace.hpp"
#include "core/timeline/region_stacks.hpp"

namespace mpitap::regions {

struct NamedValue {
    std::int32_t name = absent;
    bool is_parameter = false;  // else a counter
    double value = 0;
};

/// Times are within the selected window, and leave out pauses and the thread's flushes. Where the
/// window cuts an instance, it cuts its counters in proportion.
struct TimedRegion {
    std::int32_t rank = 0;
    std::uint32_t thread = 0;
    timeline::RegionInstance instance;
    std::int64_t time_ns = 0;
    std::int64_t children_ns = 0;
    std::int64_t mpi_ns = 0;  // its children's too
    std::int64_t paused_ns = 0;
    std::span<const NamedValue> values;  // its own
};

class RegionTimer {
public:
    using Visitor = std::function<void(const TimedRegion&)>;

    RegionTimer(const Job& job, const Selection& selection, timeline::MisnamedEnds misnamed = {});

    /// Reads the trace, and visits each selected instance as it ends. Call it once.
    void run(const Trace& trace, const Visitor& visit);

    [[nodiscard]] const timeline::RegionStacks& stacks() const { return stacks_; }
    /// The rank's time within the window, up to its last sign of life and without its pauses.
    [[nodiscard]] std::int64_t recorded_ns(std::int32_t rank) const;
    /// One sentence for each kind of bad use.
    [[nodiscard]] std::vector<std::string> notices() const;

private:
    /// Sums since the start of the trace.
    struct Reading {
        std::int64_t mpi_ns = 0;
        std::int64_t flush_ns = 0;
        std::int64_t paused_ns = 0;
    };
    struct Frame {
        bool selected = false;
        Reading at_begin;
        std::int64_t children_ns = 0;
        std::vector<NamedValue> values;  // sorted
    };
    struct Thread {
        Reading now;
        std::int64_t busy_until = 0;
        std::size_t depth = 0;
        std::vector<Frame> frames;  // those past `depth` keep their memory for the next
    };
    struct Pauses {
        std::int64_t past_ns = 0;
        std::int64_t since = never;
    };

    void feed(const Event& event, const Visitor& visit);
    void follow_nesting(const Event& event, Thread& thread, const Visitor& visit);
    void close(std::int32_t rank, std::uint32_t number, timeline::RegionInstance instance,
               const Visitor& visit);
    void add_value(const Event& event, Thread& thread);
    [[nodiscard]] std::int64_t paused_by(std::int32_t rank, std::int64_t time_ns) const;

    const Job& job_;
    const Selection& selection_;
    timeline::RegionStacks stacks_;
    timeline::PerThread<Thread> threads_;
    std::vector<Pauses> pauses_;  // by rank
    // The name of the first value of each sort that was ignored.
    std::int32_t outside_regions_ = absent;
    std::int32_t not_finite_ = absent;
};

}  // namespace mpitap::regions
