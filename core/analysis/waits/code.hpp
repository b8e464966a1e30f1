// What a thread is doing at some moment: a call, or the stretch of code between two.
#pragma once

#include <cstdint>
#include <string>

#include "core/analysis/waits/value_map.hpp"
#include "core/index/trace.hpp"

namespace mpitap::waits {

enum class Activity : std::uint16_t {
    unknown,
    beginning,  // a thread's work before `to`, its first call
    in_call,    // `from`
    computing,  // from `from` to `to`
    ending,     // its work after `from`, where the trace ends
    paused,
    lost,
};

struct Code {
    std::uint32_t from_site = no_site;
    std::uint32_t to_site = no_site;
    Call from_call = Call::flush;
    Call to_call = Call::flush;
    index::RegionId region = index::no_region;
    Activity activity = Activity::unknown;

    static Code of_call(index::CodePoint point) {
        return {.from_site = point.site, .from_call = point.call, .activity = Activity::in_call};
    }

    static Code between(index::CodePoint from, index::CodePoint to, index::RegionId region,
                        Activity activity) {
        if (activity == Activity::paused || activity == Activity::lost) {
            return {.activity = activity};
        }
        if (region != index::no_region && (is_region_edge(from.call) || is_region_edge(to.call))) {
            return {
                .from_call = Call::region_begin, .region = region, .activity = Activity::computing};
        }
        return {from.site, to.site, from.call, to.call, region, activity};
    }

    /// A stretch that a region's begin or end bounds is known by its region alone.
    [[nodiscard]] bool is_whole_region() const {
        return region != index::no_region && is_region_edge(from_call);
    }

    /// Waiting for a rank that is moving data is the cost of communication, and no fault of its
    /// own.
    [[nodiscard]] bool can_be_fixed() const {
        return activity == Activity::computing || activity == Activity::beginning ||
               (activity == Activity::in_call && info(from_call).is_file_access());
    }

    /// Without its start: the body of a loop follows one call in the first round and another in the
    /// rest.
    [[nodiscard]] Code destination() const {
        return activity == Activity::in_call ? *this : Code{no_site, to_site, Call::flush,
                                                            to_call, region,  activity};
    }

    [[nodiscard]] std::uint64_t hash() const {
        return hash_of(from_site, to_site, from_call, to_call, region);
    }
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison
    auto operator<=>(const Code&) const = default;

private:
    static bool is_region_edge(Call call) {
        return call == Call::region_begin || call == Call::region_end;
    }
};

/// A rank and what it was doing.
struct Culprit {
    std::int32_t rank = absent;
    Code code{};

    [[nodiscard]] std::uint64_t hash() const { return hash_of(rank, code.hash()); }
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison
    auto operator<=>(const Culprit&) const = default;
};

/// For a table: "a.c:10 -> a.c:20", "solve", "in MPI_Recv at a.c:20".
std::string label_of(const Code& code, const index::Trace& trace);
/// After "is": "running the code between a.c:10 and a.c:20".
std::string phrase_of(const Code& code, const index::Trace& trace);

}  // namespace mpitap::waits
