// How long a call took, as far as the trace and the selected window tell.
#pragma once

#include <algorithm>

#include "core/model/trace.hpp"

namespace mpitap::timeline {

inline std::int64_t clipped(std::int64_t time_ns, Window window) {
    return std::min(std::max(time_ns, window.from_ns), window.to_ns);
}

/// A call that never returned lasts to the job's end, unless it ended its process.
inline std::int64_t known_end(const Record& head, const Job& job) {
    if (head.returned()) {
        return head.end;
    }
    return head.call == Call::Abort ? head.start : std::max(head.start, job.duration_ns);
}

/// An event's calls, and their time inside MPI, within a window.
struct Cost {
    std::int64_t calls = 0;
    std::int64_t time_ns = 0;
};

/// Polls are taken to be spread evenly over their run.
inline Cost cost_of(const Record& head, const Job& job, Window window) {
    const std::int64_t end = known_end(head, job);
    const std::int64_t within = clipped(end, window) - clipped(head.start, window);
    if (!head.is(flags::folded)) {
        return {1, within};
    }
    const std::int64_t whole = end - head.start;
    const auto part_of = [&](std::int64_t amount) {
        __extension__ using Wide = __int128;
        return within == whole ? amount : static_cast<std::int64_t>(Wide{amount} * within / whole);
    };
    return {std::max<std::int64_t>(part_of(head.repeats()), 1),
            part_of(std::clamp<std::int64_t>(head.inside(), 0, whole))};
}

}  // namespace mpitap::timeline
