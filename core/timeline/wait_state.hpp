// How long a call kept its rank waiting for another. The definitions are in docs/waits.md.
#pragma once

#include <string_view>

#include "core/timeline/rank_timeline.hpp"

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
WaitKind collective_wait_kind(Call call);

inline WaitKind wait_kind(const Awaited& awaited) {
    if (awaited.side == Side::collective) {
        return collective_wait_kind(awaited.call);
    }
    return awaited.side == Side::send ? WaitKind::late_receiver : WaitKind::late_sender;
}

/// How long the call that ended the operation waited for its partner.
inline std::int64_t wait_of(const Operation& op) {
    const std::int64_t ready_ns = op.partner.ready_ns;
    const CallSpan& call = op.completion;
    const bool needed = op.partner.is_known() && (op.is_completed() || op.is_blocked()) &&
                        (op.side != Side::send || ready_ns < call.end || op.is_blocked());
    return needed ? std::max<std::int64_t>(std::min(ready_ns, call.end) - call.start, 0) : 0;
}

/// Whether failed polls before the partner was ready were waiting for it.
inline bool is_awaited_by_polls(const Operation& op) {
    return op.partner.is_known() && !op.is(matching::Link::buffered);
}

Awaited awaited_by_polls(const Step& step);

/// No partner if the call did not wait.
inline Awaited awaited_in(const Step& step) {
    if (!step.polled.empty()) [[unlikely]] {
        return awaited_by_polls(step);
    }
    const Operation* longest = nullptr;
    std::int64_t most = 0;
    for (const Operation* op : step.completed) {
        const std::int64_t time_ns = wait_of(*op);
        // A send may have left long ago, but a receive surely waited.
        if (time_ns > most || (time_ns == most && longest != nullptr &&
                               longest->side == Side::send && op->side == Side::receive)) {
            most = time_ns;
            longest = op;
        }
    }
    return longest != nullptr ? Awaited{longest->partner, longest->call, longest->side} : Awaited();
}

/// The part of a call's time inside MPI that it waited within the window.
inline std::int64_t waited_within(const TimedCall& call, const Awaited& awaited, Window window) {
    const std::int64_t until_ns = std::min(awaited.partner.ready_ns, window.to_ns);
    if (!call.polls) [[likely]] {
        return std::max<std::int64_t>(
            std::min(until_ns, call.end) - std::max(call.start, window.from_ns), 0);
    }
    return call.inside_within({window.from_ns, until_ns});
}

/// If the thread did nothing but poll in this run: how soon its next call must come to be the end
/// of the same loop. Else 0.
std::int64_t spin_until(const TimedCall& run);

}  // namespace mpitap::timeline
