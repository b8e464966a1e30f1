#include "core/timeline/wait_state.hpp"

#include <array>
#include <cmath>

namespace mpitap::timeline {
namespace {

/// A loop that leaves MPI for less than this between polls has no work to do.
constexpr std::int64_t idle_gap_ns = 2'000;
/// Likewise between its last failed poll and the call that ends it. A long loop may lose its core
/// just then, so it gets a share of its length.
constexpr std::int64_t idle_tail_ns = 50'000;
constexpr std::int64_t loop_per_tail = 10;

/// Polls are taken to be spread evenly from `start` to `end`.
std::int64_t part_within(std::int64_t inside, std::int64_t start, std::int64_t end, Window window) {
    if (start >= window.from_ns && end <= window.to_ns) {
        return inside;
    }
    const std::int64_t within = clipped(end, window) - clipped(start, window);
    return within <= 0 ? 0
                       : std::llround(static_cast<double>(inside) * static_cast<double>(within) /
                                      static_cast<double>(end - start));
}

}  // namespace

std::string_view name_of(WaitKind kind) {
    constexpr std::array<std::string_view, 7> names{
        "late_sender",    "late_receiver", "wait_at_barrier", "wait_at_all_to_all",
        "late_broadcast", "early_reduce",  "early_scan"};
    return names[static_cast<std::size_t>(kind)];
}

WaitKind wait_kind(const matching::Operation& op) {
    if (op.side != matching::Side::collective) {
        return op.side == matching::Side::send ? WaitKind::late_receiver : WaitKind::late_sender;
    }
    switch (info(op.call).kind) {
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

std::int64_t polled_within(const matching::Polls& polls, Window window) {
    return part_within(polls.earlier_inside, polls.earlier_start, polls.last.start, window) +
           part_within(polls.last_inside, polls.last.start, polls.last.end, window);
}

bool spins(const matching::Operation& op) {
    if (op.polls == nullptr) {
        return false;
    }
    const matching::Polls& polls = *op.polls;
    const std::int64_t outside = polls.last.end - polls.last.start - polls.last_inside;
    return op.completion.start - polls.last.end <=
               std::max(idle_tail_ns, (polls.last.end - polls.last.start) / loop_per_tail) &&
           (outside <= polls.last_inside || outside / polls.last_repeats <= idle_gap_ns);
}

}  // namespace mpitap::timeline
