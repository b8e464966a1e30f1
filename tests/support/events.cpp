#include "tests/support/events.hpp"

#include <algorithm>
#include <tuple>

#include "core/timeline/reader.hpp"

namespace mpitap::test {
namespace {

struct EventCopier final : timeline::Listener {
    [[nodiscard]] bool needs_links() const override { return false; }

    void on_step(const timeline::Step& step) override {
        if (step.selected) {
            const std::span<const Record> records = step.event.records();
            batch.records.insert(batch.records.end(), records.begin(), records.end());
            batch.events.push_back(step.event);
        }
    }

    Batch batch;
};

}  // namespace

void read_events(const index::Trace& trace, const Selection& selection,
                 const std::function<void(std::span<const Event>)>& visit) {
    const timeline::Scope scope(trace, selection);
    EventCopier copier;
    timeline::SliceReader reader(trace, scope, {&copier});
    for (const timeline::Slice& slice : timeline::slices_of(trace, scope, false)) {
        reader.read(slice);
        Batch batch = std::exchange(copier.batch, {});
        const Record* next = batch.records.data();
        for (Event& event : batch.events) {
            event.head = std::exchange(next, next + 1 + event.part_count);
        }
        std::stable_sort(batch.events.begin(), batch.events.end(), [](Event one, Event other) {
            return std::tie(one->start, one.rank, one.thread) <
                   std::tie(other->start, other.rank, other.thread);
        });
        visit(batch.events);
    }
}

}  // namespace mpitap::test
