// How long one operation kept its rank waiting for another. The definitions are in docs/waits.md.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "core/matching/operation.hpp"
#include "core/timeline/duration.hpp"

namespace mpitap::timeline {

enum class WaitKind : std::uint8_t {
    late_sender,
    late_receiver,
    wait_at_barrier,
    wait_at_all_to_all,
    late_broadcast,
    early_reduce,
    early_scan,
};

std::string_view name_of(WaitKind kind);
WaitKind wait_kind(const matching::Operation& op);

struct Wait {
    std::int64_t call_ns = 0;   // in the call that completed it
    std::int64_t polls_ns = 0;  // in the failed polls before that

    [[nodiscard]] std::int64_t total() const { return call_ns + polls_ns; }
};

/// Whether events of the rank were lost between these times.
inline bool has_gap(const RankInfo& rank, std::int64_t from_ns, std::int64_t to_ns) {
    return std::any_of(rank.gaps.begin(), rank.gaps.end(),
                       [&](const Gap& gap) { return gap.from_ns < to_ns && gap.to_ns > from_ns; });
}

/// Where the event's time inside MPI ends, if it begins at `start`. Runs of polls may overlap, so
/// each has its time first and the work between its polls afterwards.
inline std::int64_t call_end_of(const Record& head, std::int64_t start) {
    if (!head.returned()) {
        return start;
    }
    return head.is(flags::folded)
               ? start + std::clamp<std::int64_t>(head.inside(), 0, head.end - head.start)
               : std::max(start, head.end);
}

/// The time inside the polls that falls within the window.
std::int64_t polled_within(const matching::Polls& polls, Window window);

/// Whether the rank did nothing but poll from its last run of polls to the completing call.
bool spins(const matching::Operation& op);

/// The part of the operation's wait that falls within the window.
inline Wait wait_of(const matching::Operation& op, Window window = {}) {
    if (op.awaited == nullptr || !(op.is_completed() || op.is_blocked())) {
        return {};
    }
    const std::int64_t ready = op.awaited->posting.start;
    if (op.side == matching::Side::send && ready >= op.completion.end) {
        return {};  // it did not need its receiver
    }
    const std::int64_t until = std::min(ready, op.completion.end);
    Wait wait;
    wait.call_ns =
        std::max<std::int64_t>(clipped(until, window) - clipped(op.completion.start, window), 0);
    if (op.polls != nullptr && until > window.from_ns) {
        wait.polls_ns = polled_within(*op.polls, {window.from_ns, std::min(until, window.to_ns)});
    }
    return wait;
}

/// Of the operations that one call completed, the one that the call is charged for; null if none
/// kept it waiting.
inline const matching::Operation* longest_wait(matching::Operations operations) {
    const matching::Operation* longest = nullptr;
    std::int64_t most = 0;
    for (const matching::Operation* op : operations) {
        const std::int64_t time_ns = wait_of(*op).total();
        // A send may have left long ago, but a receive surely waited.
        if (time_ns > most ||
            (time_ns == most && longest != nullptr && longest->side == matching::Side::send &&
             op->side == matching::Side::receive)) {
            most = time_ns;
            longest = op;
        }
    }
    return longest;
}

}  // namespace mpitap::timeline
