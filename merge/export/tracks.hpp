// Viewers want tracks on which intervals nest and time never runs back. A trace promises neither:
// callbacks and runs of polls overlap other calls, and may outlast the region in which they began.
#pragma once

#include <limits>
#include <map>

#include "merge/export/exports.hpp"
#include "merge/export/track_packer.hpp"

namespace mpitap::exports {

struct Track {
    /// In place of a thread, for a track of the rank's requests.
    static constexpr std::uint32_t requests = std::numeric_limits<std::int32_t>::max();

    std::uint32_t id = 0;  // from 0, in order of first use
    std::int32_t rank = 0;
    std::uint32_t thread = 0;
    std::uint32_t overlap = 0;  // above 0, it holds the calls that overlap another of the thread

    [[nodiscard]] std::string name() const;
};

/// Lays the selected calls and regions out on tracks, for the exports that derive from it.
class TrackLayout : public timeline::Listener {
public:
    TrackLayout(const Trace& trace, const Selection& selection);

    void begin_rank(const timeline::RankTimeline& rank) override;
    void on_step(const timeline::Step& step) override;
    void on_region(const timeline::RegionInstance& instance) override;

protected:
    /// Reads the trace.
    void lay_out();

    virtual void add_track(const Track& track) = 0;
    virtual void add_call(const Track& track, const timeline::Step& step) = 0;
    /// `name` is an index into Job::names.
    virtual void enter_region(const Track& track, std::int64_t time, std::int32_t name) = 0;
    virtual void leave_region(const Track& track, std::int64_t time, std::int32_t name) = 0;

    [[nodiscard]] const Job& job() const { return trace_.job(); }
    [[nodiscard]] const timeline::Scope& scope() const { return scope_; }

    // Of the rank at hand.
    Track first_track(std::uint32_t thread) { return track(threads_[rank_][thread], thread); }
    Track new_track(std::uint32_t thread, std::uint32_t overlap = 0);

private:
    struct Entered {
        timeline::RegionId region = timeline::no_region;
        std::int64_t begin_ns = 0;
    };
    struct Thread {
        std::vector<Track> tracks;
        std::int64_t now = 0;  // on its first track
        TrackPacker overlaps;
        /// The outermost of its open regions. The others are not yet known to reach the window.
        std::vector<Entered> entered;
    };

    Track track(Thread& own, std::uint32_t thread, std::uint32_t overlap = 0);
    void enter_regions(Thread& own, const timeline::ThreadState& thread);
    void leave_regions(Thread& own, std::size_t depth);

    const Trace& trace_;
    timeline::Scope scope_;
    std::vector<std::map<std::uint32_t, Thread>> threads_;  // by rank
    std::int32_t rank_ = 0;
    std::uint32_t tracks_ = 0;
};

}  // namespace mpitap::exports
