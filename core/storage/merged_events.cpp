#include "core/storage/merged_events.hpp"

#include <fmt/core.h>

#include "core/support/units.hpp"

namespace mpitap::storage {
namespace {

template <typename Change>
void change_peers(std::span<const Event> events, Change change) {
    constexpr std::int32_t first_changed_rank = 16;
    for (const Event& event : events) {
        if (event.rank >= first_changed_rank) {
            for (Record& record :
                 std::span(const_cast<Record*>(event.head), event.part_count + 1UL)) {
                const auto changed = static_cast<std::int32_t>(change(record.peer, event.rank));
                record.peer = record.peer > 0 ? changed : record.peer;
            }
        }
    }
}

}  // namespace

void peers_to_distances(std::span<const Event> events) {
    change_peers(events, [](std::uint32_t peer, std::uint32_t rank) {
        const std::uint32_t distance = peer - rank;
        return 1 + (distance << 1U ^ (0 - (distance >> 31U)));
    });
}

void distances_to_peers(std::span<const Event> events) {
    change_peers(events, [](std::uint32_t stored, std::uint32_t rank) {
        const std::uint32_t code = stored - 1;
        return rank + (code >> 1U ^ (0 - (code & 1U)));
    });
}

void note_loss(const std::string& path, const LostStretch& lost, Job& job) {
    job.troubles.push_back(fmt::format(
        "{} is cut or damaged, and lacks {} from {} to {}. Copy it again, or merge the job's "
        "folder again.",
        path, counted(static_cast<std::int64_t>(lost.events), "call"),
        readable_duration(static_cast<double>(lost.from_ns)),
        lost.to_ns == never ? "the end" : readable_duration(static_cast<double>(lost.to_ns))));
    job.events -= std::min(job.events, lost.events);
}

void note_gap(std::int64_t from_ns, std::int64_t to_ns, RankInfo& rank) {
    // A gap in any thread casts doubt on the whole rank, so one says enough.
    if (rank.events != 0 && rank.first_ns <= to_ns && rank.last_ns >= from_ns) {
        rank.gaps.push_back({0, from_ns, to_ns, std::nullopt});
    }
}

}  // namespace mpitap::storage
