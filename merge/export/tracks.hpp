// Viewers want tracks on which intervals nest and time never runs back. A trace promises neither:
// callbacks and runs of polls overlap other calls, and regions may be misused or cut by the window.
#pragma once

#include "core/analysis/analysis.hpp"
#include "core/timeline/per_thread.hpp"
#include "core/timeline/region_stacks.hpp"
#include "merge/export/by_slot.hpp"
#include "merge/export/track_packer.hpp"

namespace mpitap::exports {

struct Track {
    std::uint32_t id = 0;  // from 0, in order of first use
    std::int32_t rank = 0;
    std::uint32_t thread = 0;
    std::uint32_t overlap = 0;  // above 0, it holds the calls that overlap another of the thread

    [[nodiscard]] std::string name() const;
};

/// Lays the selected calls and regions out on tracks, for the exports that derive from it.
class TrackLayout : public analysis::Analysis {
public:
    TrackLayout(const Job& job, const Selection& selection);

    [[nodiscard]] unsigned wants() const override { return matching::hears::steps; }
    void on_step(const matching::Step& step) override;
    void on_completion(matching::Operations operations) override;
    void finish(const matching::MatchCounts& counts) override;
    /// Reads the trace, and returns what the user should know about the result.
    std::vector<std::string> run(const Trace& trace);

protected:
    virtual void add_track(const Track& track) = 0;
    /// A call that never returned ends at its rank's last sign of life.
    virtual void add_call(const Track& track, const matching::Step& step, std::int64_t end) = 0;
    /// For an export that hears completions. `end` may be the last time that it was known to be
    /// open.
    virtual void add_request(const matching::Operation& /*operation*/, std::int64_t /*end*/) {}
    /// `name` is an index into Job::names.
    virtual void enter_region(const Track& track, std::int64_t time, std::int32_t name) = 0;
    virtual void leave_region(const Track& track, std::int64_t time, std::int32_t name) = 0;

    [[nodiscard]] const Job& job() const { return job_; }

    /// The thread's first track, once it has had a selected call.
    const Track& track_of(std::int32_t rank, std::uint32_t thread);

    /// An instant inside the call that completed the receive; none if there is no arrow to draw.
    std::optional<std::int64_t> arrival(const matching::Operation& send,
                                        const matching::Operation& receive);

private:
    struct OpenRegion {
        std::int64_t begin_ns = 0;
        std::int32_t name = absent;
        bool wanted = true;  // by --region
    };
    struct Selected {
        bool posting = false;
        bool completion = false;
        bool lifetime = false;  // as far as its rank and region go
    };
    struct Thread {
        std::vector<Track> tracks;
        std::int64_t now = 0;  // on its first track
        TrackPacker overlaps;
        std::vector<OpenRegion> regions;
        std::size_t entered = 0;  // the others are not yet known to reach the window
    };

    const Track& track(Thread& state, std::int32_t rank, std::uint32_t thread,
                       std::uint32_t overlap = 0);
    /// None if it is no request, or unselected.
    std::optional<std::int64_t> request_end(const matching::Operation& operation);
    void follow_regions(const Event& event);
    void enter_regions(Thread& state, std::int32_t rank, std::uint32_t thread);
    void leave_regions(std::span<const timeline::RegionInstance> closed, std::int32_t rank,
                       std::uint32_t thread);

    const Job& job_;
    Selection selection_;
    timeline::RegionStacks regions_;
    timeline::PerThread<Thread> threads_;
    BySlot<Selected> selected_;
    std::uint32_t tracks_ = 0;
    std::int64_t backward_messages_ = 0;
    std::vector<std::string> notices_;
};

}  // namespace mpitap::exports
