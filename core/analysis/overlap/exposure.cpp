#include "core/analysis/overlap/exposure.hpp"

#include <algorithm>
#include <cmath>

namespace mpitap::overlap {
namespace {

/// A window shorter than this is a few lines of code on a cold cache.
constexpr std::int64_t least_window_ns = 20'000;
/// Smaller messages leave with their posting on any MPI, so they need no progress.
constexpr std::int64_t least_stalling_bytes = 1024;
/// How far a transfer's time may be from what the fit says.
constexpr double fit_tolerance = 2;
constexpr std::int64_t least_fitted_transfers = 3;

/// The rank with the largest value, the lowest on a tie.
template <typename Value>
std::pair<std::int32_t, std::int64_t> foremost(const PostingSite& site, Value value) {
    std::pair<std::int32_t, std::int64_t> best{absent, -1};
    site.ranks.for_each([&](std::int32_t rank, const RankExposure& exposure) {
        if (exposure.takes_part() && value(rank, exposure) > best.second) {
            best = {rank, value(rank, exposure)};
        }
    });
    return best;
}

std::int32_t latest_rank(const PostingSite& site) {
    return foremost(site, [](std::int32_t, const RankExposure& rank) { return rank.caused_ns; })
        .first;
}

Verdict verdict_of(const PostingSite& site) {
    const Exposure& sums = site.sums;
    const bool can_stall = !info(site.call).is_point_to_point() ||
                           site.bytes >= least_stalling_bytes * site.operations;
    const bool stalls = can_stall && site.stalls_often();
    const bool at_once = sums.work_ns < least_window_ns * site.operations ||
                         sums.work_share_ns < (sums.exposed_ns() - sums.late_ns) / 2;
    const bool little = sums.exposed_ns() <= sums.work_share_ns / 10;
    if (little && !stalls) {
        return Verdict::hidden;
    }
    if (!little && sums.late_ns > 0 && 2 * sums.late_ns >= sums.exposed_ns()) {
        // With no window, ranks that are late in turn show only jitter.
        const RankExposure& latest = site.ranks.at(latest_rank(site));
        if (!at_once || latest.caused_ns >= 3 * latest.late_ns) {
            return Verdict::late_partner;
        }
    }
    if (at_once) {
        return Verdict::no_window;
    }
    if (stalls) {
        return Verdict::no_progress;
    }
    if (2 * sums.unknown_ns >= sums.exposed_ns()) {
        return Verdict::unknown;
    }
    if (sums.late_ns > sums.work_share_ns / 10) {
        return Verdict::late_partner;
    }
    // A few transfers may stall for so long that they outweigh the rest.
    return can_stall && is_stalled(sums, site.operations) ? Verdict::no_progress : Verdict::hidden;
}

std::optional<double> typical_ns(const LatencyFit& fit, std::size_t size_class, double bytes) {
    const std::optional<LatencyFit::Typical> typical = fit.typical(size_class);
    if (typical && typical->transfers >= least_fitted_transfers) {
        return typical->time_ns;
    }
    const std::optional<TransferLine> line = fit.line();
    return line && line->has_latency && line->has_bandwidth ? std::optional(line->time_ns(bytes))
                                                            : std::nullopt;
}

}  // namespace

std::string_view name_of(Verdict verdict) {
    constexpr std::array<std::string_view, 5> names{"hidden", "no_window", "late_partner",
                                                    "no_progress", "unknown"};
    return names[static_cast<std::size_t>(verdict)];
}

std::int64_t saving_of(Verdict verdict, const RankExposure& rank, std::int64_t outside_ns) {
    switch (verdict) {
        case Verdict::late_partner:
            return rank.late_ns;
        case Verdict::no_window:
            return std::min(rank.transfer_ns, outside_ns);
        case Verdict::no_progress:
            return std::min(rank.transfer_ns, rank.work_share_ns);
        default:
            return 0;
    }
}

Judgement judge(const PostingSite& site, const std::vector<std::int64_t>& outside_ns) {
    const Verdict verdict = verdict_of(site);
    if (verdict == Verdict::hidden || verdict == Verdict::unknown) {
        return {verdict, 0, std::nullopt};
    }
    const auto [rank, saving_ns] =
        foremost(site, [&](std::int32_t each, const RankExposure& exposure) {
            return saving_of(verdict, exposure, outside_ns[each]);
        });
    return {verdict, saving_ns, verdict == Verdict::late_partner ? latest_rank(site) : rank};
}

HiddenBounds hidden_bounds(const PostingSite& site, const std::array<LatencyFit, 2>& fits) {
    HiddenBounds bounds{0, site.other_chance_ns};
    for (std::size_t index = 0; index < site.transfers.size(); ++index) {
        const Transfers& transfers = site.transfers[index];
        if (transfers.count == 0) {
            continue;
        }
        const auto count = static_cast<double>(transfers.count);
        const std::optional<double> each_ns =
            typical_ns(fits[index % 2], index / 2, static_cast<double>(transfers.bytes) / count);
        std::int64_t most_ns = transfers.chance_ns;
        if (each_ns) {
            most_ns =
                std::min<std::int64_t>(most_ns, std::llround(*each_ns * count * fit_tolerance));
            bounds.least_ns += std::clamp<std::int64_t>(
                std::llround(*each_ns * count / fit_tolerance) - transfers.in_mpi_ns, 0, most_ns);
        }
        bounds.most_ns += most_ns;
    }
    return bounds;
}

}  // namespace mpitap::overlap
