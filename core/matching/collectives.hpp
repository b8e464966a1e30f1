// Gathers the members of each collective call by its order on the communicator.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <deque>
#include <memory>
#include <vector>

#include "core/matching/dependencies.hpp"
#include "core/matching/ledger.hpp"
#include "core/matching/visibility.hpp"
#include "core/support/hash.hpp"

namespace mpitap::matching {

/// One collective call, until all its members have ended.
struct Instance {
    std::uint64_t ordinal = 0;
    Tracked* first = nullptr;
    Tracked* last = nullptr;
    std::uint32_t comm = no_comm;
    std::uint32_t missing = 0;  // members yet to enter it or pass it by
    std::uint32_t open = 0;     // members that entered and have not ended
    Match match = Match::matched;
    bool decided = false;
    bool doomed = false;
};

class Collectives {
public:
    Collectives(const Job& job, Ledger& ledger, const Visibility& visibility);

    /// It may be closed already.
    void enter(Tracked& op);
    /// After one that has an instance was closed.
    void close(Tracked& op);
    /// The rank made `count` calls unseen. `tag` is that of a persistent collective, or `absent`.
    void skip(std::int32_t rank, std::uint32_t comm, std::int32_t tag, std::uint64_t count);
    /// Takes the topology from an event with a `created` part.
    void note_creation(const Event& event, std::uint32_t comm);
    void note_free(std::uint32_t comm);
    /// Gives up the instances that are marked as doomed.
    void evict();
    void finish();

private:
    /// The ordinary collectives of a communicator, or the starts of one persistent collective.
    struct Series {
        std::uint32_t comm = no_comm;
        std::vector<Member> members;
        tsl::robin_map<std::int32_t, std::uint32_t, IntegerHash> positions;
        std::uint32_t recorded = 0;
        bool disposable = false;
        std::deque<Instance*> open;  // by ordinal
        std::uint64_t skipped_below = 0;
        Match skip_reason = Match::unrecorded;
    };

    Series& series_of(std::uint32_t comm, std::int32_t tag);
    std::unique_ptr<Series> make_series(std::uint32_t comm) const;
    void forget_idle_series();
    Instance& instance_of(Series& series, std::uint64_t ordinal);
    void pass(Series& series, Member& member, std::uint64_t to, Match reason);
    void decide_complete(Series& series);
    void decide(Series& series, Instance& instance);
    void report(Instance& instance);

    const Job& job_;
    Ledger& ledger_;
    const Visibility& visibility_;
    tsl::robin_map<std::uint64_t, std::unique_ptr<Series>, IntegerHash> series_;
    std::size_t tidy_at_ = 0;
    Pool<Instance> instances_;
    std::vector<const Operation*> members_;
};

}  // namespace mpitap::matching
