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
            // Another fibre may have ended the pause meanwhile, and caught up without this call.
            if (Thread* own = mpitap_note.thread;
                own != nullptr && own->mode(Concern::annotation) == Mode::recorded) {
                own->was_paused = true;
                own->epoch = 0;
            }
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

}  // namespace mpitap
