#include "core/analysis/by_rank.hpp"

#include <algorithm>
#include <future>
#include <numeric>

namespace mpitap::analysis {
namespace {

constexpr std::size_t ranks_in_cache = 128;
constexpr std::size_t records_per_rank = 128;
/// Well below what the matcher may hold in flight.
constexpr std::size_t most_stretch_records = 1U << 19U;
constexpr std::size_t batch_records = 1U << 12U;

class Stretch {
public:
    explicit Stretch(std::size_t ranks)
        : capacity_(std::min(ranks * records_per_rank, most_stretch_records)), places_(ranks + 1) {
        records_.reserve(capacity_);
    }

    [[nodiscard]] bool has_room(const Event& event) const {
        return records_.size() + event.records().size() <= capacity_ || events_.empty();
    }

    void add(const Event& event) {
        events_.push_back({static_cast<std::uint32_t>(records_.size()), event.part_count,
                           event.rank, event.thread});
        ++places_[event.rank + 1];
        for (const Record& record : event.records()) {
            records_.push_back(record);
        }
    }

    void visit_and_clear(const Trace::Visitor& visit) {
        std::partial_sum(places_.begin(), places_.end(), places_.begin());
        sorted_.resize(events_.size());
        for (const Stored& event : events_) {
            sorted_[places_[event.rank]++] = event;
        }
        for (std::size_t next = 0; next < sorted_.size();) {
            next = gather_from(next);
            visit(batch_.events);
        }
        std::fill(places_.begin(), places_.end(), 0);
        events_.clear();
        records_.clear();
    }

private:
    struct Stored {
        std::uint32_t head;
        std::uint32_t part_count;
        std::int32_t rank;
        std::uint32_t thread;
    };

    /// Copies the next events side by side, so that each is fetched once for all analyses.
    std::size_t gather_from(std::size_t next) {
        constexpr std::size_t ahead = 16;
        batch_.events.clear();
        batch_.records.resize(std::max<std::size_t>(batch_records, sorted_[next].part_count + 1UL));
        for (std::size_t used = 0;
             next < sorted_.size() && used + sorted_[next].part_count < batch_.records.size();
             ++next) {
            const Stored& coming = sorted_[std::min(next + ahead, sorted_.size() - 1)];
            for (std::uint32_t record = 0; record <= coming.part_count; ++record) {
                __builtin_prefetch(&records_[coming.head + record]);
            }
            const Stored& event = sorted_[next];
            batch_.events.push_back(
                {&batch_.records[used], event.part_count, event.rank, event.thread});
            for (std::uint32_t record = 0; record <= event.part_count; ++record) {
                batch_.records[used++] = records_[event.head + record];
            }
        }
        return next;
    }

    std::size_t capacity_;
    std::vector<Record> records_;
    std::vector<Stored> events_;
    std::vector<Stored> sorted_;
    std::vector<std::uint32_t> places_;  // by rank
    Batch batch_;
};

}  // namespace

bool is_wide(const Job& job) { return job.ranks.size() > ranks_in_cache; }

void read_by_rank(const Trace& trace, Window window, const Trace::Visitor& visit,
                  const std::function<void()>& caught_up) {
    if (!is_wide(trace.job())) {
        trace.read(window, visit);
        return;
    }
    // One stretch fills while the other is visited.
    Stretch filling(trace.job().ranks.size());
    Stretch full(trace.job().ranks.size());
    std::future<void> visited = std::async(std::launch::deferred, [] {});
    const auto hand_over = [&] {
        visited.get();
        std::swap(filling, full);
        visited = std::async(std::launch::async, [&] {
            full.visit_and_clear(visit);
            caught_up();
        });
    };
    trace.read(window, [&](std::span<const Event> events) {
        for (const Event& event : events) {
            if (!filling.has_room(event)) {
                hand_over();
            }
            filling.add(event);
        }
    });
    hand_over();
    visited.get();
}

}  // namespace mpitap::analysis
