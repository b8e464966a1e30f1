// Turns matched operations into evidence about clocks, and counts what the present clocks get
// wrong.
#pragma once

#include <map>
#include <span>
#include <tuple>
#include <vector>

#include "core/matching/join.hpp"
#include "merge/clocks/conversion.hpp"
#include "merge/clocks/evidence.hpp"

namespace mpitap::clocks {

/// In each host's local time.
struct Observation {
    struct Transits {
        std::uint32_t from = 0;
        std::uint32_t to = 0;
        std::vector<Transit> transits;

        auto fields() { return std::tie(from, to, transits); }
    };

    struct Barrier {
        std::vector<std::uint32_t> hosts;
        std::vector<BarrierInterval> intervals;
        std::int64_t shortest_ns = 0;  // of those; a length on one clock needs no fit

        auto fields() { return std::tie(hosts, intervals, shortest_ns); }
    };

    std::vector<Transits> transits;
    std::vector<Barrier> barriers;
    /// By host: how often it saw something arrive before it was sent.
    std::map<std::uint32_t, std::uint64_t> violations;

    auto fields() { return std::tie(transits, barriers, violations); }
};

/// The endpoints that it is shown have been put on the job's clock by `conversions`.
class Observer {
public:
    Observer(const Job& job, std::span<const Conversion> conversions);

    void add_messages(std::span<const matching::Endpoint> endpoints);
    void add_collective(std::uint32_t comm, std::span<const matching::Member> members);

    /// All since the last time, with only the hulls of the transits.
    Observation take(unsigned shift);

private:
    void add_transit(std::uint32_t from, std::int64_t sent, std::uint32_t to, std::int64_t arrived);
    template <typename Counts>
    void gather_intervals(std::span<const matching::Member> members, const Counts& counts);
    void add_barrier();

    const Job& job_;
    std::span<const Conversion> conversions_;
    std::vector<std::uint32_t> host_of_;
    Observation seen_;
    tsl::robin_map<std::uint64_t, std::size_t, IntegerHash> host_pairs_;  // in `seen_`

    // Of the collective at hand.
    std::vector<BarrierInterval> interval_of_;  // by host, in job time
    std::vector<std::uint32_t> hosts_;
};

}  // namespace mpitap::clocks
