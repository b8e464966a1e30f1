// What all threads did in one slice, and where they waited for each other.
//
// It has the whole of whatever reaches into the slice, so lengths do not depend on the cuts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "core/analysis/waits/code.hpp"
#include "core/analysis/waits/cursor.hpp"
#include "core/timeline/wait_state.hpp"

namespace mpitap::waits {

inline constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

struct ThreadId {
    std::int32_t rank = absent;
    std::uint32_t number = 0;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison
    auto operator<=>(const ThreadId&) const = default;
};

/// A call that waits, on any rank.
struct WaitPlace {
    std::uint32_t site = no_site;
    Call call = Call::flush;
    timeline::WaitKind kind = timeline::WaitKind::late_sender;

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison
    auto operator<=>(const WaitPlace&) const = default;
};

/// The stretch of a thread's work since its last leg, and the call that ends it.
struct Leg {
    std::int64_t start = 0;  // of the call
    std::int64_t end = 0;
    std::uint32_t site = no_site;
    std::uint32_t wait = none;  // if the call went on only once its partner was ready
    Call call = Call::flush;
    index::RegionId call_region = index::no_region;
    index::RegionId region = index::no_region;  // these two are the stretch's
    Activity activity = Activity::computing;

    [[nodiscard]] index::CodePoint point() const { return {site, call}; }
};

/// Of a call, or a run of polls, that waited within the window.
struct Wait {
    std::int64_t start = 0;
    std::int64_t until_ns = 0;  // within the window
    std::int64_t ready_ns = 0;
    std::int64_t time_ns = 0;  // 0 if it is not selected
    WaitPlace place;
    ThreadId partner;
    bool is_cut = false;  // its call reaches into another slice
};

/// A moment at which the critical path, going back in time, leaves a thread for its partner.
struct Jump {
    std::int64_t at_ns = 0;
    ThreadId partner;
    std::uint32_t polls = none;  // the run that it was in
    std::uint32_t exit = none;   // see walk.cpp
};

struct Thread {
    ThreadId id;
    /// The first only marks where the second begins. The last is the thread's next call, or its
    /// end.
    std::vector<Leg> legs;
    std::vector<Wait> waits;
    std::vector<Jump> jumps;  // in order of time
    std::vector<Leg> polls;   // of jumps
    bool begins = false;      // it made no call before the slice
    bool is_free = true;      // at the slice's end, it neither waits nor has made its last call
    Cursor in_legs;
    Cursor in_jumps;

    /// The last leg that may have time before `time_ns`.
    std::uint32_t leg_before(std::int64_t time_ns) {
        return std::min<std::uint32_t>(in_legs.seek(legs, &Leg::start, time_ns), legs.size() - 1);
    }

    Jump* jump_before(std::int64_t time_ns) {
        const std::uint32_t next = in_jumps.seek(jumps, &Jump::at_ns, time_ns);
        return next > 0 ? &jumps[next - 1] : nullptr;
    }

    [[nodiscard]] Code stretch_of(std::uint32_t leg) const {
        std::uint32_t from = leg - 1;
        while (from > 0 && legs[from].call == Call::flush) {
            --from;  // a flush does not interrupt a stretch of the program's code
        }
        return Code::between(legs[from].point(), legs[leg].point(), legs[leg].region,
                             legs[leg].activity);
    }
};

struct Graph {
    Window slice;
    std::vector<Thread> threads;          // by id
    std::vector<std::uint32_t> first_of;  // by rank

    /// Null for one that has not begun, or whose part of the file is lost.
    Thread* find(ThreadId id) {
        auto found = threads.begin() + first_of[id.rank];
        if (found != threads.end() && found->id != id) [[unlikely]] {
            found = std::partition_point(found, threads.end(),
                                         [&](const Thread& thread) { return thread.id < id; });
        }
        return found != threads.end() && found->id == id ? &*found : nullptr;
    }
};

}  // namespace mpitap::waits
