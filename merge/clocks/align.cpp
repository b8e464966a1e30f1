#include "merge/clocks/align.hpp"

#include <algorithm>
#include <bit>

#include "merge/clocks/fit.hpp"
#include "merge/clocks/journal.hpp"
#include "merge/clocks/observe.hpp"
#include "merge/clocks/uncertainty.hpp"

namespace mpitap::clocks {
namespace {

constexpr int most_refits = 6;
/// Covers the rounding of both times of a transit that the evidence only implies.
constexpr std::int64_t safe_slack_ns = 4;

std::int64_t longest_local_time(const Job& job, const Clocks& clocks) {
    std::int64_t longest = 1;
    for (const RankInfo& rank : job.ranks) {
        if (rank.present) {
            longest = std::max(longest, clocks.conversion(rank.host).local_time(rank.last_ns));
        }
    }
    return std::min(longest, Conversion::latest_ns / 8);
}

unsigned piece_shift(std::int64_t span_ns) {
    constexpr unsigned shortest_shift = 22;  // 4 ms
    constexpr unsigned most_pieces_shift = 12;
    const auto bits = static_cast<unsigned>(std::bit_width(static_cast<std::uint64_t>(span_ns)));
    return std::max(bits, shortest_shift + most_pieces_shift) - most_pieces_shift;
}

void add(const Observation& seen, Evidence& evidence, Journal& journal) {
    for (const Observation::Transits& pair : seen.transits) {
        for (const Transit transit : pair.transits) {
            evidence.host_pairs.add(pair.from, pair.to, transit);
        }
    }
    for (const Observation::Barrier& barrier : seen.barriers) {
        evidence.barriers.back().add(barrier.hosts, barrier.intervals, barrier.shortest_ns);
        journal.add(barrier.hosts, barrier.intervals);
    }
}

void describe(const Fit& fit, std::int64_t span_ns, Clocks& clocks) {
    const std::vector<ClockSetting> walls = clocks.by_wall_clock();
    std::vector<Host>& hosts = clocks.hosts();
    for (std::size_t host = 0; host < hosts.size(); ++host) {
        const ClockSetting& setting = fit.settings[host];
        hosts[host].offset_ns = setting.wall_ns - walls[host].wall_ns;
        hosts[host].drift_ppm = 1e6 * static_cast<double>(setting.correction.at(span_ns)) /
                                static_cast<double>(span_ns);
        hosts[host].fitted = fit.has_evidence[host];
    }
    state_uncertainty(fit, span_ns, hosts);
}

/// Fits until the barriers that the sample left out agree too.
Fit fit_to_all(Evidence& evidence, const Journal& journal, const Clocks& clocks,
               std::int64_t span_ns, EvidenceBudget budget) {
    const bool is_sample = evidence.barriers.back().is_sample();
    Fit fit = fit_clocks(evidence, clocks, span_ns);
    for (int refits = 0;; ++refits) {
        if (!is_sample || fit.least_slack_ns < safe_slack_ns) {
            return fit;
        }
        const std::int64_t tight_ns = fit.least_slack_ns;
        Barriers tight(budget.intervals);
        journal.replay([&](const std::vector<std::uint32_t>& hosts,
                           std::span<const BarrierInterval> intervals) {
            const BarrierInterval overlap = fit.overlap_of(hosts, intervals);
            const std::int64_t slack_ns = overlap.first_out - overlap.last_in;
            if (slack_ns < tight_ns) {
                tight.add(hosts, intervals, slack_ns);
                fit.least_slack_ns = std::min(fit.least_slack_ns, slack_ns);
            }
        });
        if (fit.least_slack_ns >= safe_slack_ns || refits == most_refits) {
            return fit;
        }
        evidence.barriers.push_back(std::move(tight));
        fit = fit_clocks(evidence, clocks, span_ns, &fit);
    }
}

}  // namespace

void align(Clocks& clocks, const Job& job, const Observe& observe, const std::string& scratch_file,
           EvidenceBudget budget) {
    if (clocks.hosts().size() < 2) {
        return;
    }
    const std::int64_t span_ns = longest_local_time(job, clocks);
    const unsigned shift = piece_shift(span_ns);
    Evidence evidence{HostPairs(shift, budget.transits), {Barriers(budget.intervals)}};
    Journal journal(scratch_file);
    observe(shift, [&](const Observation& seen) { add(seen, evidence, journal); });

    const Fit fit = fit_to_all(evidence, journal, clocks, span_ns, budget);
    clocks.set(fit.settings);
    describe(fit, span_ns, clocks);
    if (evidence.host_pairs.is_sample() || fit.least_slack_ns < safe_slack_ns) {
        observe(shift, [&](const Observation& seen) {
            for (const auto& [host, violations] : seen.violations) {
                clocks.hosts()[host].violations += violations;
            }
        });
    }
}

}  // namespace mpitap::clocks
