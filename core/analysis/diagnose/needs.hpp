// Whom a call that has not returned is waiting for.
#pragma once

#include <functional>
#include <map>

#include "core/analysis/diagnose/pending_operations.hpp"
#include "core/analysis/diagnose/states.hpp"

namespace mpitap::diagnose {

class NeedFinder {
public:
    /// Adds to `groups` those that its needs refer to. `largest_buffered` is of the messages whose
    /// send ended before their receive was posted.
    NeedFinder(const Job& job, const LastCalls& last_calls, const PendingOperations& pending,
               std::int64_t largest_buffered, std::vector<Group>& groups)
        : job_(job),
          last_calls_(last_calls),
          pending_(pending),
          largest_buffered_(largest_buffered),
          groups_(groups) {}

    /// Sets the needs of a thread that has been blocked in the call for at least `lasted_ns`.
    void find_needs(ThreadState& thread, const UnfinishedCall& call, std::int64_t lasted_ns);
    /// Adds what the call asks for, and returns whether some part of it needs nobody now.
    bool add_needs(ThreadState& thread, const UnfinishedCall& call);

private:
    using MaybeNeed = std::optional<Need>;

    enum class GroupKind : std::uint8_t { senders, absentees, elsewhere, behind, not_finalizing };
    /// Its kind, and what tells those of a kind apart.
    using GroupKey = std::tuple<GroupKind, const void*, std::uint64_t>;
    struct KnownGroup {
        std::int32_t index = 0;
        bool is_whole = true;  // the trace holds every call of its ranks that it holds any of
    };

    KnownGroup group(const GroupKey& key, const std::function<Group()>& make);
    MaybeNeed of_group(Need::Of of, KnownGroup group, Doubt doubt) const;

    MaybeNeed of_operation(const OpenOperation& operation);
    MaybeNeed of_send(const OpenOperation& send);
    MaybeNeed of_arrival(const ChannelPattern& wanted, Doubt doubt);
    MaybeNeed of_collective(const OpenOperation& operation);
    MaybeNeed of_incomplete(const OpenOperation& operation,
                            const PendingOperations::CollectiveEntry& entry);
    MaybeNeed of_other_call(std::int32_t rank, const Record& head);

    [[nodiscard]] Doubt doubt_of(const OpenOperation& operation) const;
    Doubt unless_held(std::int64_t bytes);

    const Job& job_;
    const LastCalls& last_calls_;
    const PendingOperations& pending_;
    std::int64_t largest_buffered_;
    std::vector<Group>& groups_;
    std::map<GroupKey, KnownGroup> known_groups_;
    std::int64_t smallest_doubtful_bytes_ = never;  // of the call at hand
};

}  // namespace mpitap::diagnose
