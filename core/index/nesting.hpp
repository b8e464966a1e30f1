// Programs misuse regions, and gaps hide begins and ends. This is where the merge turns one rank's
// annotations into changes of a stack, which always nest.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <vector>

#include "core/index/region_tree.hpp"

namespace mpitap::index {

/// What a begin or an end does to its thread's stack of regions.
struct RegionChange {
    /// The outermost `unseen` regions of the stack may have ended among lost events, so those of
    /// them that it closes count only until this time.
    std::int64_t unseen_ns = never;
    std::uint8_t unseen = 0;
    std::uint8_t closed = 0;
    bool ends_last = false;  // it is the end of the last that it closes; the others' are missing
    RegionId opened = no_region;
};

inline bool changes_regions(const Record& head) {
    return head.call == Call::region_begin || head.call == Call::region_end;
}

enum class Misuse : std::uint32_t { stray_end, misnamed_end, missing_end, left_open, too_many };

/// One kind of bad use on one rank.
struct MisuseEntry {
    std::int64_t times = 0;
    std::int64_t first_ns = 0;  // the names are of this one too
    Misuse misuse = Misuse::stray_end;
    std::int32_t rank = 0;
    std::int32_t name = absent;
    std::int32_t other_name = absent;
};

/// Pairs of names (open, given): on this rank, an end of `given` means the end of `open`.
using MisnamedEnds = std::set<std::pair<std::int32_t, std::int32_t>>;

class Nesting {
public:
    /// The region of that name within another, or `no_region` past the limits.
    using Child = std::function<RegionId(RegionId parent, std::int32_t name)>;

    /// `gaps` are in the events' own time.
    Nesting(std::int32_t rank, std::span<const Gap> gaps, Child child, MisnamedEnds known)
        : rank_(rank), gaps_(gaps), child_(std::move(child)), known_misnamed_(std::move(known)) {}

    /// Each event that changes_regions(), from the rank's first.
    RegionChange feed(const Event& event);
    std::vector<MisuseEntry> finish(bool finalized);

    /// Only hindsight tells a misnamed end from one without a begin: a second reading that knows
    /// these gets the tree that the program meant. After finish().
    [[nodiscard]] const MisnamedEnds& misnamed_ends() const { return misnamed_; }

private:
    struct Entered {
        RegionId region = no_region;
        std::int32_t name = absent;
        std::int32_t stray_end = absent;  // the first that came while it was innermost
    };

    struct Thread {
        std::vector<Entered> open;
        std::map<std::int32_t, std::int64_t> past_limits;  // how many of each name are open
        std::set<std::int32_t> closed_early;               // names whose own end may yet come
        bool lost_events = false;
        std::size_t doubtful = 0;        // this many outermost regions may have ended unseen ...
        std::int64_t unseen_ns = never;  // ... at this time, if nothing has begun since
        std::int64_t latest_ns = std::numeric_limits<std::int64_t>::min();  // its last begin or end
    };

    void begin(Thread& thread, std::int32_t name);
    void end(Thread& thread, std::int32_t name);
    void end_unopened(Thread& thread, std::int32_t name);
    void abandon_above(Thread& thread, std::size_t depth, Misuse misuse, bool cut_short = false);
    void pop(Thread& thread);
    void note(Misuse misuse, std::int32_t name, std::int32_t other_name = absent);

    std::int32_t rank_;
    std::span<const Gap> gaps_;
    Child child_;
    MisnamedEnds known_misnamed_;
    MisnamedEnds misnamed_;
    std::map<std::uint32_t, Thread> threads_;
    std::map<Misuse, MisuseEntry> misuses_;
    std::int64_t now_ = 0;
    RegionChange change_;  // of the event at hand
};

}  // namespace mpitap::index
