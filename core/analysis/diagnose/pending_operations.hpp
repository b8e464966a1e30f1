// The loose ends of all ranks, as they are when the trace ends.
#pragma once

#include <map>
#include <set>
#include <span>
#include <vector>

#include "core/analysis/diagnose/last_calls.hpp"
#include "core/analysis/diagnose/message_queues.hpp"

namespace mpitap::diagnose {

/// Members that entered a collective with the same call and root.
struct CallGroup {
    Call call = Call::flush;
    std::int32_t root = absent;
    std::uint32_t site = no_site;     // of its lowest rank
    std::vector<std::int32_t> ranks;  // in order
};

/// A collective that not all members entered alike.
struct IncompleteCollective {
    std::uint32_t comm = no_comm;
    std::uint64_t ordinal = 0;
    Match match = Match::unmatched;
    std::int64_t first_ns = never;
    std::vector<CallGroup> call_groups;                 // the largest first
    std::map<std::int32_t, std::size_t> call_group_of;  // by rank
};

/// The members of both groups, in order; `unknown_peer` stands for those of another job.
std::vector<std::int32_t> everyone_in(const Comm& comm);

class PendingOperations {
public:
    struct CollectiveEntry {
        const IncompleteCollective* incomplete = nullptr;
        std::size_t call_group = 0;
    };

    /// So many open operations are followed, and as many channels with messages left on them.
    static constexpr std::size_t most_followed = 1U << 19U;
    /// Past that, each rank still has its first few operations followed.
    static constexpr std::size_t least_followed = 16;

    PendingOperations(const Job& job, const LastCalls& last_calls)
        : job_(job), last_calls_(last_calls), ranks_(job.ranks.size()) {}

    void add(std::int32_t rank, const LooseEnds& ends);
    /// Once the last calls are complete. The rest come after it.
    void finish();

    /// Only its operations, requests and leaked requests.
    [[nodiscard]] const LooseEnds& of(std::int32_t rank) const { return ranks_[rank]; }
    /// The operations of a request that are not met; for `no_request`, all of blocking calls.
    [[nodiscard]] std::span<const OpenOperation> open(std::int32_t rank,
                                                      std::uint64_t request) const;
    [[nodiscard]] bool is_partly_met(std::int32_t rank, std::uint64_t request) const;
    [[nodiscard]] const MessageQueues& queues() const { return queues_; }
    /// Whether the queues count every message between two ranks; the second may be `any`.
    [[nodiscard]] bool are_counted(std::int32_t rank, std::int32_t peer) const;
    /// Of an open collective; empty if all have entered it, or the order is not known.
    [[nodiscard]] CollectiveEntry entry_of(const OpenOperation& operation) const;
    /// For each communicator, the first collective that went wrong.
    [[nodiscard]] const std::map<std::uint32_t, IncompleteCollective>& first_faults() const {
        return faults_;
    }
    /// Whether the queues lack some of the rank's receives, or of the messages for it.
    [[nodiscard]] bool is_unfollowed(std::int32_t receiver) const {
        return lacks_receives_.contains(receiver) || lacks_messages_.contains(receiver);
    }
    [[nodiscard]] bool has_overflowed() const { return has_overflowed_; }

private:
    void add_operations(std::int32_t rank, const std::vector<OpenOperation>& operations);
    void add_channels(const Channels& more, Channels& channels);
    void add_member(const Member& member);
    void deliver_messages();

    const Job& job_;
    const LastCalls& last_calls_;
    std::vector<LooseEnds> ranks_;
    std::size_t operations_ = 0;
    Channels unmatched_;
    Channels ambiguous_;
    std::size_t added_since_sweep_ = 0;
    std::set<std::int32_t> uncounted_;  // ranks with a message that no channel could be told of
    std::set<std::int32_t> lacks_receives_;
    std::set<std::int32_t> lacks_messages_;
    bool has_overflowed_ = false;
    std::map<CollectiveId, std::vector<Member>> open_members_;
    std::map<std::uint32_t, std::vector<Member>> fault_members_;  // by communicator

    // From finish() on.
    MessageQueues queues_;
    std::map<CollectiveId, IncompleteCollective> incomplete_;
    std::map<std::uint32_t, IncompleteCollective> faults_;
};

}  // namespace mpitap::diagnose
