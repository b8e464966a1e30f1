// Sends each operation to its channel or collective, once its place there can be told.
#pragma once

#include <cstdint>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "core/matching/channels.hpp"
#include "core/matching/collectives.hpp"

namespace mpitap::matching {

class Placement {
public:
    Placement(const Job& job, Ledger& ledger, Visibility& visibility);

    /// Before each event of the rank.
    void advance(std::int32_t rank, std::int64_t now) {
        channels_.advance(rank, now);
        if (threaded_[rank] && !under_way_[rank].empty()) {
            place_returned(rank, now);
        }
    }
    /// The operations that one event posted.
    void enter(std::span<Tracked* const> ops);
    /// After one that was entered earlier was closed.
    void close(Tracked& op) {
        if (op.channel != nullptr) {
            channels_.close(op);
        } else if (op.instance != nullptr) {
            collectives_.close(op);
        }
    }
    /// Psend_init or Precv_init. Their starts do not say which of them they start.
    void note_partitioned(std::int32_t rank, const Record& init);
    /// Makes the rank's calls that are still under way doubtful where they meet the envelope.
    void doubt_under_way(std::int32_t rank, Side side, const Envelope& envelope);

    void evict(std::span<Tracked* const> ops);
    void finish();

    Collectives& collectives() { return collectives_; }

private:
    using PartitionedKey =
        std::tuple<std::int32_t, Kind, std::uint32_t, std::int32_t, std::int32_t>;

    void place_returned(std::int32_t rank, std::int64_t now);
    void hold_until_return(Tracked& op, std::size_t others);

    std::vector<bool> threaded_;  // by rank
    Ledger& ledger_;
    Channels channels_;
    Collectives collectives_;
    /// On a rank with threads, postings whose calls have not returned: another may overlap them.
    std::vector<std::vector<Tracked*>> under_way_;
    std::set<PartitionedKey> unstarted_;
    std::set<PartitionedKey> twinned_;
};

}  // namespace mpitap::matching
