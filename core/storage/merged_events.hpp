// What the events of merged files have in common, whatever the format version.
#pragma once

#include <span>

#include "core/model/job.hpp"
#include "core/model/limits.hpp"

namespace mpitap::storage {

/// Among many ranks the codec predicts one's calls from another's, and what they have in common is
/// the distance to their partners, or that the partner is rank 0. So that is what a file holds.
/// Both change the records in place.
void peers_to_distances(std::span<const Event> events);
void distances_to_peers(std::span<const Event> events);

/// Whether an event's times make sense, and it refers only to what the job has. A checksum finds
/// accidents, but anybody can compute one.
class EventCheck {
public:
    explicit EventCheck(const Job& job)
        : sites_(job.sites.size()),
          comms_(job.comms.size()),
          names_(job.names.size()),
          ranks_(job.ranks.size()) {}

    [[nodiscard]] bool passes(const Event& event) const {
        const Record& head = *event.head;
        bool passes = head.end >= head.start && head.start <= limits::latest_ns &&
                      (head.end <= limits::latest_ns || !head.returned());
        if (head.is_annotation()) [[unlikely]] {
            passes &= static_cast<std::uint32_t>(head.tag) < names_;
        }
        if (head.is(flags::folded)) [[unlikely]] {
            passes &= head.repeats() >= 0 && head.inside() >= 0;
        }
        for (const Record& record : event.records()) {
            // `no_comm` and the special peers wrap round to small numbers.
            passes &= static_cast<bool>(
                static_cast<unsigned>(record.site < sites_) &
                static_cast<unsigned>(record.comm + 1U <= comms_) &
                static_cast<unsigned>(static_cast<std::uint32_t>(record.peer) - unknown_peer <
                                      ranks_ - unknown_peer));
        }
        return passes;
    }

private:
    std::uint32_t sites_;
    std::uint32_t comms_;
    std::uint32_t names_;
    std::uint32_t ranks_;
};

/// Calls that a damaged or cut merged file lacks.
struct LostStretch {
    std::int64_t from_ns = 0;
    std::int64_t to_ns = never;
    std::uint64_t events = 0;
};

/// Each is a gap on many ranks, so later ones are joined to the last.
inline constexpr std::size_t most_lost_stretches = 8;

/// Adds a trouble to the job, and takes the calls from its count.
void note_loss(const std::string& path, const LostStretch& lost, Job& job);

/// Adds a gap if the rank lived then.
void note_gap(std::int64_t from_ns, std::int64_t to_ns, RankInfo& rank);

}  // namespace mpitap::storage
