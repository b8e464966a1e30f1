#include "tests/support/busy_rounds.hpp"

#include <algorithm>
#include <array>

#include "tests/support/events.hpp"

namespace mpitap::test {
namespace {

constexpr std::array<Call, BusyRank::calls_per_round> round{
    Call::Irecv, Call::Test, Call::Test, Call::Test, Call::Isend, Call::Waitall};
constexpr std::int64_t tags = 30000;

/// `position` is how many calls the program had made before this one. After a break it is unknown
/// until a call has a tag.
void add_call(const Record& call, BusyRank& rank, std::optional<std::int64_t>& position) {
    if (position && (rank.began != rank.returned || call.call != round[*position % round.size()] ||
                     (call.tag != absent && call.tag != *position / std::ssize(round) % tags))) {
        ++rank.breaks;
        position.reset();
    }
    if (!position && call.tag != absent) {
        position = call.tag * std::ssize(round) +
                   (std::find(round.begin(), round.end(), call.call) - round.begin());
    }
    if (position) {
        ++*position;
    }
    ++rank.began;
    rank.returned += call.returned();
}

}  // namespace

std::vector<BusyRank> count_rounds(const index::Trace& trace) {
    std::vector<BusyRank> ranks(trace.job().ranks.size());
    std::vector<std::optional<std::int64_t>> positions(ranks.size(), 0);
    read_events(trace, {}, [&](std::span<const Event> events) {
        for (const Event& event : events) {
            const Kind kind = info(event->call).kind;
            ranks[event.rank].finalized |= kind == Kind::finalize;
            if (!info(event->call).is_point_to_point() && kind != Kind::wait &&
                kind != Kind::test) {
                continue;
            }
            for (auto left = event->is(flags::folded) ? event->repeats() : 1; left > 0; --left) {
                add_call(*event.head, ranks[event.rank], positions[event.rank]);
            }
        }
    });
    return ranks;
}

}  // namespace mpitap::test
