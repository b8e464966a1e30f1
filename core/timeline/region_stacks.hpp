// Which region each thread is in. Programs misuse regions, and gaps hide begins and ends, so
// this is where a stream of annotations becomes a tree that always nests.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/model/job.hpp"
#include "core/support/hash.hpp"
#include "core/timeline/per_thread.hpp"

namespace mpitap::timeline {

/// A path of nested regions, the same on all ranks. A parent's is smaller than its children's.
using RegionId = std::uint32_t;
inline constexpr RegionId no_region = 0;

/// Regions past these limits count as part of the region around them.
inline constexpr std::size_t deepest_region = 64;
inline constexpr std::size_t most_regions = 1U << 16;

struct RegionInstance {
    RegionId region = no_region;
    std::int64_t begin_ns = 0;
    std::int64_t end_ns = 0;
    bool ended = true;  // else its end was not seen, and `end_ns` is inferred
};

/// Pairs of names (open, given): in this program, an end of `given` means the end of `open`.
using MisnamedEnds = std::set<std::pair<std::int32_t, std::int32_t>>;

class RegionStacks {
public:
    explicit RegionStacks(const Job& job, MisnamedEnds misnamed = {});

    /// Give it the events from the start of the trace; it looks only at begins and ends.
    /// Returns the instances that the event closed, innermost first, valid until the next call.
    std::span<const RegionInstance> feed(const Event& event) {
        const bool nests = event->call == Call::region_begin || event->call == Call::region_end;
        return nests && event->tag >= 0 ? follow(event) : std::span<const RegionInstance>();
    }
    /// Closes what a thread left open when the trace ended.
    std::span<const RegionInstance> close_all(std::int32_t rank, std::uint32_t thread);

    /// The innermost open region.
    [[nodiscard]] RegionId current(std::int32_t rank, std::uint32_t thread) const {
        const Thread* found = threads_.find(rank, thread);
        return found == nullptr || found->open.empty() ? no_region : found->open.back().region;
    }
    [[nodiscard]] std::size_t depth(RegionId region) const { return nodes_[region].depth; }
    [[nodiscard]] RegionId parent(RegionId region) const { return nodes_[region].parent; }
    [[nodiscard]] const std::string& name(RegionId region) const;
    /// Names joined by "/"; empty for `no_region`.
    [[nodiscard]] std::string path(RegionId region) const;
    /// One more than the largest id so far.
    [[nodiscard]] std::size_t size() const { return nodes_.size(); }

    /// One sentence for each kind of bad use so far.
    [[nodiscard]] std::vector<std::string> notices() const;
    /// Only hindsight tells a misnamed end from one without a begin: a second reading that is
    /// given these gets the tree that the program meant.
    [[nodiscard]] const MisnamedEnds& misnamed_ends() const { return misnamed_; }

private:
    enum class Misuse : std::uint8_t { stray_end, misnamed_end, missing_end, left_open, too_many };

    struct Node {
        RegionId parent = no_region;
        std::int32_t name = absent;
        std::uint32_t depth = 0;
    };
    struct Frame {
        RegionId region = no_region;
        std::int32_t name = absent;
        std::int64_t begin_ns = 0;
        std::int32_t stray_end = absent;  // the first that came while it was innermost
    };
    struct Thread {
        std::vector<Frame> open;
        std::map<std::int32_t, std::int64_t> past_limits;  // how many of each name are open
        std::set<std::int32_t> closed_early;               // names whose own end may yet come
        bool lost_events = false;
        std::size_t doubtful = 0;        // this many outermost frames may have ended unseen ...
        std::int64_t unseen_ns = never;  // ... at this time, if nothing has begun since
        std::int64_t latest_ns = 0;      // its last begin or end
    };
    struct Complaint {
        std::int64_t times = 0;
        // Of the first.
        std::int32_t rank = 0;
        std::int32_t name = absent;
        std::int32_t other_name = absent;
    };

    std::span<const RegionInstance> follow(const Event& event);
    void begin(Thread& thread, const Event& event);
    void end(Thread& thread, const Event& event);
    void end_unopened(Thread& thread, const Event& event);
    void abandon_above(Thread& thread, std::size_t depth, std::int32_t rank, std::int64_t time_ns,
                       Misuse misuse);
    void pop(Thread& thread, std::int64_t time_ns, bool ended);
    RegionId child(RegionId parent, std::int32_t name);
    void complain(Misuse misuse, std::int32_t rank, std::int32_t name,
                  std::int32_t other_name = absent);

    const Job& job_;
    MisnamedEnds known_misnamed_;
    MisnamedEnds misnamed_;
    std::vector<Node> nodes_{1};
    tsl::robin_map<std::uint64_t, RegionId, IntegerHash> children_;
    PerThread<Thread> threads_;
    std::vector<RegionInstance> closed_;
    std::map<Misuse, Complaint> complaints_;
};

}  // namespace mpitap::timeline
