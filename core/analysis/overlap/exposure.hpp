// What the requests of one posting site cost, and what follows from it. See docs/overlap.md.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <tuple>
#include <vector>

#include "core/model/record.hpp"
#include "core/tables/latency_fit.hpp"
#include "core/tables/rank_pages.hpp"

namespace mpitap::overlap {

/// One request, or the sum of many.
struct Exposure {
    std::int64_t window_ns = 0;
    // The exposed time by where it was spent ...
    std::int64_t posting_ns = 0;
    std::int64_t polling_ns = 0;
    std::int64_t completing_ns = 0;
    // ... and by what for. The rest is transfer.
    std::int64_t late_ns = 0;
    std::int64_t unknown_ns = 0;  // with no known partner, it may be either
    /// The window without the gaps of a tight polling loop ...
    std::int64_t work_ns = 0;
    /// ... and shared among the requests of one call, as the exposed time is.
    std::int64_t work_share_ns = 0;

    [[nodiscard]] std::int64_t exposed_ns() const {
        return posting_ns + polling_ns + completing_ns;
    }
    [[nodiscard]] std::int64_t transfer_ns() const { return exposed_ns() - late_ns - unknown_ns; }
    void merge(const Exposure& other) {
        window_ns += other.window_ns;
        posting_ns += other.posting_ns;
        polling_ns += other.polling_ns;
        completing_ns += other.completing_ns;
        late_ns += other.late_ns;
        unknown_ns += other.unknown_ns;
        work_ns += other.work_ns;
        work_share_ns += other.work_share_ns;
    }
};

/// Messages of one size class, within a host or between hosts.
struct Transfers {
    std::int64_t count = 0;
    std::int64_t bytes = 0;
    std::int64_t chance_ns = 0;  // their windows, from when the partner was there too
    std::int64_t in_mpi_ns = 0;  // what their rank spent in MPI meanwhile, waiting apart

    auto fields() { return std::tie(count, bytes, chance_ns, in_mpi_ns); }
};

struct RankExposure {
    std::int64_t operations = 0;
    std::int64_t late_ns = 0;
    std::int64_t transfer_ns = 0;
    std::int64_t work_share_ns = 0;
    std::int64_t caused_ns = 0;  // how long other ranks waited for this one

    [[nodiscard]] bool takes_part() const { return operations > 0 || caused_ns > 0; }
    auto fields() { return std::tie(operations, late_ns, transfer_ns, work_share_ns, caused_ns); }
};

/// The request with the longest exposed transfer; of equal ones, the first.
struct Worst {
    std::int64_t transfer_ns = -1;
    std::int64_t moment_ns = 0;
    std::uint32_t completion_site = no_site;
    std::uint32_t partner_site = no_site;

    void merge(const Worst& other) {
        const auto order = [](const Worst& one) {
            return std::tuple(-one.transfer_ns, one.moment_ns, one.completion_site,
                              one.partner_site);
        };
        *this = order(other) < order(*this) ? other : *this;
    }
};

/// One request's coverage of 100%, since only integers add up alike in any order.
inline constexpr double full_coverage = 1e7;

struct PostingSite {
    // Not summed: they are set from its key at the end.
    std::uint32_t site = no_site;
    Call call = Call::flush;

    std::int64_t requests = 0;
    std::int64_t operations = 0;  // two for each Isendrecv
    std::int64_t stalled = 0;     // operations whose transfer was exposed beyond a call's own cost
    std::int64_t bytes = 0;
    std::int64_t coverage = 0;
    Exposure sums;
    /// By twice the size class, plus one between hosts.
    std::vector<Transfers> transfers;
    std::int64_t other_chance_ns = 0;  // of requests that are not matched messages
    RankPages<RankExposure> ranks;
    Worst worst;

    [[nodiscard]] bool stalls_often() const { return 4 * stalled >= operations; }
    auto fields() {
        return std::tie(requests, operations, stalled, bytes, coverage, sums, transfers,
                        other_chance_ns, ranks, worst);
    }
};

enum class Verdict : std::uint8_t { hidden, no_window, late_partner, no_progress, unknown };

std::string_view name_of(Verdict verdict);

struct Judgement {
    Verdict verdict = Verdict::hidden;
    std::int64_t saving_ns = 0;
    /// The late rank, or the one that would save most.
    std::optional<std::int32_t> rank;
};

/// Whether more transfer was exposed than the calls of so many operations cost by themselves.
inline bool is_stalled(const Exposure& exposure, std::int64_t operations = 1) {
    constexpr std::int64_t call_cost_ns = 10'000;
    return exposure.transfer_ns() >=
           std::max(call_cost_ns * operations, exposure.work_share_ns / 50);
}

/// `outside_ns` is each rank's time outside MPI: no more than that can be hidden.
Judgement judge(const PostingSite& site, const std::vector<std::int64_t>& outside_ns);

/// The most of that verdict's time that one rank could save.
std::int64_t saving_of(Verdict verdict, const RankExposure& rank, std::int64_t outside_ns);

struct HiddenBounds {
    std::int64_t least_ns = 0;
    std::int64_t most_ns = 0;
};

/// `fits` are within a host and between hosts.
HiddenBounds hidden_bounds(const PostingSite& site, const std::array<LatencyFit, 2>& fits);

}  // namespace mpitap::overlap
