#include "interpose/recorder/call_scope.hpp"

namespace mpitap::recorder {

void CallScope::make_room(CallContext& context, Stream& stream, std::size_t records) {
    // A round of polls that fills the segment would never fold, so it gets a larger one.
    constexpr std::size_t largest_round = 1U << 18;
    const std::size_t round = context.folds.records(stream);
    const Lock lock;
    stream.make_room(round > stream.capacity() / 2
                         ? std::max(records, std::min(2 * round, largest_round))
                         : records);
}

void CallScope::follow_up(CallContext& context, std::span<const Record> event,
                          bool paused) noexcept {
    shielded([&] {
        if (paused) {
            context.thread.skipped.count(event);
            // Another fibre may have ended the pause meanwhile, and caught up without this call.
            if (Thread* own = mpitap_thread.thread;
                own != nullptr && own->mode(Category::annotation) == Mode::recorded) {
                own->was_paused = true;
                own->epoch = 0;
            }
            return;
        }
        const Lock lock;
        if (context.writes_through) {
            context.recording.write_finished();
        } else {
            context.recording.flush();
        }
    });
}

}  // namespace mpitap::recorder
