#include "merge/clocks/align.hpp"

#include <algorithm>

#include "merge/clocks/fit.hpp"
#include "merge/clocks/uncertainty.hpp"

namespace mpitap {
namespace {

using namespace clocks;

constexpr int most_readings = 4;
/// Covers the rounding of both times of a passage that the evidence only implies.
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

}  // namespace

void align(Clocks& clocks, const Trace& trace, const std::function<void()>& apply,
           Budgets budgets) {
    if (clocks.hosts().size() < 2) {
        return;
    }
    const std::int64_t span_ns = longest_local_time(trace.job(), clocks);
    Evidence evidence = blank_evidence(span_ns, budgets);
    // No evidence, but it brings partners near each other, so that the matchers hold little.
    clocks.set(clocks.by_mpi_init());
    apply();
    Observation seen = observe(trace, clocks, Focus::everything, evidence);
    std::uint64_t earlier_overflow = ~std::uint64_t{0};
    for (int readings = 1;; ++readings) {
        const Fit fit = fit_clocks(evidence, clocks, span_ns);
        clocks.set(fit.settings);
        describe(fit, span_ns, clocks);
        apply();
        // A program that hoards operations overflows the matchers whatever the clocks say.
        const bool may_see_more = seen.overflow > 0 && seen.overflow < earlier_overflow / 2;
        const bool has_all_passages =
            !may_see_more && fit.least_slack_ns >= safe_slack_ns &&
            std::none_of(evidence.links.begin(), evidence.links.end(),
                         [](const Links& links) { return links.is_sample(); });
        if (has_all_passages && !evidence.gatherings.back().is_sample()) {
            break;
        }
        earlier_overflow = seen.overflow;
        seen = observe(trace, clocks, has_all_passages ? Focus::collectives : Focus::everything,
                       evidence);
        const bool is_right = std::all_of(seen.violations.begin(), seen.violations.end(),
                                          [](std::uint64_t count) { return count == 0; });
        if (readings + 1 == most_readings ||
            (!may_see_more && (is_right || fit.least_slack_ns < 0))) {
            for (std::size_t host = 0; host < seen.violations.size(); ++host) {
                clocks.hosts()[host].violations = seen.violations[host];
            }
            break;
        }
    }
    apply();
}

}  // namespace mpitap
