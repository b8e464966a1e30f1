#include "interpose/recorder/entry.hpp"

namespace mpitap {

void Entry::make_room(Lane& lane, Stream& stream, std::size_t records) {
    // A round of polls that fills the segment would never fold, so it gets a larger one.
    constexpr std::size_t largest_round = 1U << 18;
    const std::size_t round = lane.folds.records(stream);
    const Lock lock;
    stream.make_room(round > stream.capacity() / 2
                         ? std::max(records, std::min(2 * round, largest_round))
                         : records);
}

void Entry::follow_up(Lane& lane, std::span<const Record> event, bool paused) noexcept {
    shielded([&] {
        if (paused) {
            lane.thread.ledger.skipped.count(event);
            return;
        }
        const Lock lock;
        if (lane.writes_through) {
            lane.recording.write_finished();
        } else {
            lane.recording.flush();
        }
    });
}

void Entry::abandon(Lane& lane, const Fold* fold, Record* open_event) noexcept {
    if (fold != nullptr) {
        fold->drop_poll();
    }
    if (open_event != nullptr && recorder().is_alive()) {
        open_event->failure = Failure::exception;
        open_event->request = no_request;
        __atomic_store_n(&open_event->end, clock::ticks(), __ATOMIC_RELEASE);
        follow_up(lane, {}, false);
    }
    lane.open_call = nullptr;
}

}  // namespace mpitap
