#include "core/timeline/wait_state.hpp"

#include <array>

namespace mpitap::timeline {
namespace {

/// A loop that leaves MPI for less than this between polls has no work to do.
constexpr std::int64_t idle_gap_ns = 2'000;

/// Likewise between its last failed poll and the call that ends it. A long loop may lose its core
/// just then, so it gets a share of its length.
constexpr std::int64_t idle_tail_ns = 50'000;
constexpr std::int64_t loop_per_tail = 10;

}  // namespace

std::string_view name_of(WaitKind kind) {
    constexpr std::array<std::string_view, 7> names{
        "late_sender",    "late_receiver", "wait_at_barrier", "wait_at_all_to_all",
        "late_broadcast", "early_reduce",  "early_scan"};
    return names[static_cast<std::size_t>(kind)];
}

WaitKind collective_wait_kind(Call call) {
    switch (info(call).kind) {
        case Kind::barrier:
            return WaitKind::wait_at_barrier;
        case Kind::broadcast:
        case Kind::scatter:
            return WaitKind::late_broadcast;
        case Kind::gather:
        case Kind::reduce:
            return WaitKind::early_reduce;
        case Kind::scan:
        case Kind::exclusive_scan:
            return WaitKind::early_scan;
        default:
            return WaitKind::wait_at_all_to_all;
    }
}

Awaited awaited_by_polls(const Step& step) {
    const bool needs_one = info(step.call.call).completes_any();
    const Operation* chosen = nullptr;
    for (const Operation* op : step.polled) {
        if (is_awaited_by_polls(*op) &&
            (chosen == nullptr || (op->partner.ready_ns < chosen->partner.ready_ns) == needs_one)) {
            chosen = op;
        }
    }
    const bool waits = chosen != nullptr && chosen->partner.ready_ns > step.call.start;
    return waits ? Awaited{chosen->partner, chosen->call, chosen->side} : Awaited();
}

std::int64_t spin_until(const TimedCall& run) {
    const std::int64_t length_ns = run.end - run.start;
    const std::int64_t outside_ns = length_ns - run.inside_ns;
    const bool is_tight = outside_ns <= run.inside_ns ||
                          outside_ns / std::max<std::int64_t>(run.repeats, 1) <= idle_gap_ns;
    return is_tight ? run.end + std::max(idle_tail_ns, length_ns / loop_per_tail) : 0;
}

}  // namespace mpitap::timeline
