#include "merge/clocks/align.hpp"

#include <algorithm>

#include "merge/clocks/fit.hpp"
#include "merge/clocks/observe.hpp"
#include "merge/clocks/uncertainty.hpp"

namespace mpitap::clocks {
namespace {

constexpr int most_readings = 4;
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

void align(Clocks& clocks, const Trace& trace, const std::function<void()>& apply,
           const std::string& scratch_file, EvidenceBudget budget) {
    if (clocks.hosts().size() < 2) {
        return;
    }
    const std::int64_t span_ns = longest_local_time(trace.job(), clocks);
    // No evidence, but it brings partners near each other, so that the matchers hold little.
    clocks.set(clocks.by_mpi_init());
    apply();
    std::uint64_t earlier_overflow = ~std::uint64_t{0};
    bool has_final_fit = false;
    for (int readings = 1;; ++readings) {
        Evidence evidence = blank_evidence(span_ns, budget.transits);
        evidence.barriers.emplace_back(budget.intervals);
        Journal journal(scratch_file);
        const Observation seen = observe(trace, clocks, evidence, journal);
        if (has_final_fit) {
            for (std::size_t host = 0; host < seen.violations.size(); ++host) {
                clocks.hosts()[host].violations = seen.violations[host];
            }
            return apply();
        }
        const Fit fit = fit_to_all(evidence, journal, clocks, span_ns, budget);
        clocks.set(fit.settings);
        describe(fit, span_ns, clocks);
        apply();
        // A program that hoards operations overflows the matchers whatever the clocks say.
        has_final_fit = seen.overflow == 0 || seen.overflow > earlier_overflow / 2 ||
                        readings + 1 == most_readings;
        earlier_overflow = seen.overflow;
        const bool has_all_transits =
            std::none_of(evidence.host_pairs.begin(), evidence.host_pairs.end(),
                         [](const HostPairs& host_pairs) { return host_pairs.is_sample(); });
        if (has_final_fit && has_all_transits && fit.least_slack_ns >= safe_slack_ns) {
            return;  // else one more reading counts the violations
        }
    }
}

}  // namespace mpitap::clocks
