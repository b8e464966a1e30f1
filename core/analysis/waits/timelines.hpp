// Cuts each thread's time into legs, one for each call, region boundary, pause and flush.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/analysis/waits/history.hpp"
#include "core/timeline/per_thread.hpp"
#include "core/timeline/views.hpp"

namespace mpitap::waits {

class Timelines {
public:
    /// The legs around an event's start. They are valid until the next event, unless held. A
    /// nested call has none.
    struct Cut {
        Leg* before = nullptr;
        Leg* call = nullptr;
    };

    Timelines(const Job& job, const Selection& selection);

    Cut feed(const Event& event);
    /// The path to the rank that was last to call MPI_Finalize, or to show a sign of life.
    Path finish();

    History& history() { return history_; }
    [[nodiscard]] const CodeBook& codes() const { return codes_; }
    /// One number for all the sites of a line.
    [[nodiscard]] std::uint32_t line_of(std::uint32_t site) const { return lines_[site]; }

private:
    struct Thread {
        Leg* head = nullptr;
        Code stretch;              // of `head`, without its end
        std::uint32_t pauses = 0;  // of its rank, when `head` began
        bool blocked = false;
        bool flushed = false;  // `head` is the tracer's own
    };
    struct Rank {
        std::uint32_t pauses = 0;  // and resumes, so odd while it is paused
        bool has_gaps = false;
        std::optional<std::int64_t> init_ns;
        Leg* last = nullptr;  // before its finalize
    };

    void begin_thread(Thread& thread, const Event& event);
    void close_head(Thread& thread, std::int64_t end);
    void follow_lifetime(const Event& event, Thread& thread, Cut& cut);
    Leg* last_leg_of(std::int32_t rank);

    const Job& job_;
    std::vector<std::uint32_t> lines_;
    timeline::RegionStacks regions_;
    std::optional<timeline::RegionFilter> filter_;
    CodeBook codes_;
    History history_;
    timeline::PerThread<Thread> threads_;
    std::vector<Rank> ranks_;
};

}  // namespace mpitap::waits
