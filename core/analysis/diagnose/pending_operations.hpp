// What matching leaves over when the trace ends.
#pragma once

#include <deque>
#include <map>
#include <tuple>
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
    matching::Match match = matching::Match::unmatched;
    std::int64_t first_ns = never;
    std::vector<CallGroup> call_groups;  // the largest first
};

/// The members of both groups, in order; `unknown_peer` stands for those of another job.
std::vector<std::int32_t> everyone_in(const Comm& comm);

class PendingOperations {
public:
    struct CollectiveEntry {
        const IncompleteCollective* incomplete = nullptr;
        std::size_t call_group = 0;
    };

    PendingOperations(const Job& job, const LastCalls& last_calls)
        : job_(job), last_calls_(last_calls) {}

    // As in Listener.
    void on_message(const matching::Operation& send, const matching::Operation& receive);
    void on_unmatched(const matching::Operation& operation);
    void on_collective(const matching::Collective& collective);
    void on_completion(matching::Operations operations);
    void finish();

    /// By rank and request.
    [[nodiscard]] const std::vector<matching::Operation>& open() const { return open_; }
    /// The open operations of a request; for `no_request`, those of blocking calls.
    [[nodiscard]] std::span<const matching::Operation> open(std::int32_t rank,
                                                            std::uint64_t request) const;
    [[nodiscard]] const MessageQueues& queues() const { return queues_; }
    /// Whether the queues count every message between two ranks; the second may be `any`.
    [[nodiscard]] bool are_counted(std::int32_t rank, std::int32_t peer) const;
    /// Of an open collective; empty if all have entered it, or the order is not known.
    [[nodiscard]] CollectiveEntry entry_of(const matching::Operation& operation) const;
    /// For each communicator, the first collective that went wrong.
    [[nodiscard]] const std::map<std::uint32_t, IncompleteCollective>& first_faults() const {
        return faults_;
    }
    /// The largest message whose send ended before its receive was posted.
    [[nodiscard]] std::int64_t largest_buffered() const { return largest_buffered_; }

private:
    using OperationId = std::tuple<std::int32_t, std::uint64_t, std::uint32_t, std::int64_t>;

    static OperationId id_of(const matching::Operation& operation) {
        return {operation.rank, operation.request, operation.posting.thread,
                operation.posting.start};
    }
    [[nodiscard]] IncompleteCollective group_by_call(const matching::Collective& collective) const;
    [[nodiscard]] bool counts(const matching::Operation& operation) const;

    const Job& job_;
    const LastCalls& last_calls_;
    std::vector<matching::Operation> open_;
    MessageQueues queues_;
    std::set<std::int32_t> uncounted_;  // ranks with a message that no channel could be told of
    std::deque<IncompleteCollective> incomplete_;
    std::map<OperationId, CollectiveEntry> entries_;
    std::map<std::uint32_t, IncompleteCollective> faults_;
    std::int64_t largest_buffered_ = 0;
};

}  // namespace mpitap::diagnose
