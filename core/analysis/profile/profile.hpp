// Where the time went: for each rank, call and call site. The definitions are in docs/summary.md.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "core/analysis/profile/rank_clock.hpp"
#include "core/tables/statistics.hpp"

namespace mpitap::profile {

/// One MPI function, at one site or at all of them.
struct CallProfile {
    Call call = Call::flush;
    std::uint32_t site = no_site;
    Statistics statistics;
    std::int64_t sent_bytes = 0;
    std::int64_t received_bytes = 0;

    /// Init and finalize, which lie outside the elapsed time.
    [[nodiscard]] bool is_start_or_end() const { return info(call).starts_or_ends(); }
};

struct RankProfile {
    std::int32_t rank = 0;
    /// If not, only the elapsed, flush and paused times mean anything.
    bool calls_recorded = true;
    std::int64_t calls = 0;
    RankTime time;
};

/// Of the ranks whose calls were recorded.
struct Efficiency {
    std::int64_t elapsed_ns = 0;  // the longest of any rank, outside MPI and in it
    Spread outside_ns;
    Spread mpi_ns;
    /// Paused, lost, or after the last sign of life of a rank that did not finalize.
    Spread unseen_ns;

    /// Else a rank that was seen less would seem to have less work.
    [[nodiscard]] bool ranks_compare() const {
        return 10 * (unseen_ns.max() - unseen_ns.min()) <= elapsed_ns;
    }
    [[nodiscard]] Cell load_balance() const { return share(outside_ns.mean(), outside_ns.max()); }
    [[nodiscard]] Cell communication() const { return share(outside_ns.max(), elapsed_ns); }
    [[nodiscard]] Cell parallel() const { return share(outside_ns.mean(), elapsed_ns); }

private:
    [[nodiscard]] Cell share(Spread::Number part, Spread::Number whole) const {
        return ranks_compare() ? ratio(part, whole) : Cell();
    }
};

struct EfficiencyFigure {
    const char* key;
    const char* name;
    Cell (Efficiency::*value)() const;
};

inline constexpr std::array<EfficiencyFigure, 3> efficiency_figures{
    {{"parallel_efficiency", "Parallel", &Efficiency::parallel},
     {"load_balance", "Load balance", &Efficiency::load_balance},
     {"communication_efficiency", "Communication", &Efficiency::communication}}};

struct Profile {
    std::vector<RankProfile> ranks;  // those that were selected and left files
    std::int64_t elapsed_ns = 0;     // the longest of any rank
    Efficiency efficiency;
    bool is_narrowed = false;  // to some ranks, times or regions
    // The costliest first, but init and finalize last.
    std::vector<CallProfile> calls;
    std::vector<CallProfile> sites;
    std::vector<std::string> notices;
};

}  // namespace mpitap::profile
