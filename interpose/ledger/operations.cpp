#include "interpose/ledger/operations.hpp"

namespace mpitap {

void note_unusual_end(Thread& thread, bool paused, const Posting& posting, const Record& outcome) {
    RankWriter& writer = recorder().writer();
    if (posting.is_wildcard() && !posting.hidden &&
        writer.records_passed() - posting.records_passed > late_after_records) {
        // A freed receive's channel stays unknown, and an outcome without one means "cancelled".
        if (outcome.peer != absent || outcome.is(flags::cancelled)) {
            const Lock lock;
            writer.add_late_outcome({posting.request, posting.comm, outcome.peer, outcome.tag});
        }
    }
    if (paused) {
        thread.ledger.skipped.count_end(posting, outcome);
    }
}

}  // namespace mpitap
