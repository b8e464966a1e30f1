#include "merge/clocks/fit.hpp"

#include <algorithm>
#include <bit>
#include <boost/pending/disjoint_sets.hpp>
#include <cmath>
#include <set>

#include "merge/clocks/solver.hpp"

namespace mpitap::clocks {
namespace {

/// A wall clock that is further than this from where MPI_Init puts it was never set.
constexpr std::int64_t most_skew_ns = 1'000'000'000'000;
constexpr std::size_t most_knots = 1U << 19;  // of all hosts together
/// Each piece is fitted to the tightest barrier of so many stretches of it, to begin with.
constexpr unsigned stretches_shift = 1;

std::int64_t whole(double ns) {
    return std::isfinite(ns) ? std::llround(std::clamp(ns, -1e17, 1e17)) : 0;
}

std::int64_t local_time_of(std::span<const BarrierInterval> intervals) {
    const BarrierInterval interval = intervals.front();
    return interval.first_out != never ? interval.first_out : interval.last_in;
}

class Fitter {
public:
    Fitter(const Evidence& evidence, const Clocks& clocks, std::int64_t span_ns)
        : evidence_(evidence), span_ns_(span_ns), origins_(clocks.by_wall_clock()) {
        choose_fixed_hosts(clocks.by_mpi_init());
    }

    Fit fit(const Fit* earlier) {
        unsigned shortest = evidence_.host_pairs.shift();
        while (origins_.size() * knots_at(shortest) > most_knots && knots_at(shortest) > 2) {
            ++shortest;
        }
        Fit best = blank_;
        best.settings = origins_;
        best.shift =
            std::max<unsigned>(std::bit_width(static_cast<std::uint64_t>(span_ns_)), shortest);
        best = earlier != nullptr ? refined(*earlier, earlier->shift, true)
                                  : refined(best, best.shift, best.shift == shortest);
        if (earlier != nullptr && best.least_slack_ns > 0) {
            return best;
        }
        while (best.shift > shortest && best.least_slack_ns != never) {
            const unsigned shift = std::max(best.shift, shortest + 2) - 2;
            Fit finer = refined(best, shift, shift == shortest);
            // More pieces always gain a little, by following the noise.
            const std::int64_t gain_ns = finer.least_slack_ns - best.least_slack_ns;
            if (best.least_slack_ns > 0 && gain_ns < 20 + best.least_slack_ns / 4) {
                break;
            }
            best = std::move(finer);
            // A quarter of a bend strays a sixteenth as far from its chord.
            if (gain_ns / 16 < best.least_slack_ns / 2) {
                break;
            }
        }
        return best;
    }

private:
    /// Of each set of hosts that evidence connects, the first keeps its wall clock.
    void choose_fixed_hosts(const std::vector<ClockSetting>& by_mpi_init) {
        const std::size_t hosts = origins_.size();
        boost::disjoint_sets_with_storage<> sets(hosts);
        for (const HostPair& host_pair : evidence_.host_pairs.all()) {
            sets.union_set(host_pair.from, host_pair.to);
        }
        each_group([&](const BarrierGroup& group) {
            for (const std::uint32_t host : group.hosts) {
                sets.union_set(group.hosts.front(), host);
            }
        });
        std::vector<std::vector<std::uint32_t>> members(hosts);
        for (std::uint32_t host = 0; host < hosts; ++host) {
            members[sets.find_set(host)].push_back(host);
        }
        std::size_t largest = 0;
        for (std::uint32_t host = 0; host < hosts; ++host) {
            const std::vector<std::uint32_t>& set = members[sets.find_set(host)];
            is_fixed_.push_back(host == set.front());
            blank_.has_evidence.push_back(set.size() > 1);
            if (set.size() > largest) {
                largest = set.size();
                blank_.reference = host;
            }
            const std::int64_t guess =
                origins_[set.front()].wall_ns +
                (by_mpi_init[host].wall_ns - by_mpi_init[set.front()].wall_ns);
            if (std::abs(guess - origins_[host].wall_ns) > most_skew_ns) {
                origins_[host].wall_ns = guess;
            }
        }
    }

    template <typename Visit>
    void each_group(const Visit& visit) const {
        for (const Barriers& barriers : evidence_.barriers) {
            std::for_each(barriers.all().begin(), barriers.all().end(), visit);
        }
    }

    [[nodiscard]] std::uint32_t knots_at(unsigned shift) const {
        return static_cast<std::uint32_t>((span_ns_ >> shift) + 2);
    }

    /// Fits pieces of 2^shift, starting from a fit with longer ones.
    Fit refined(const Fit& coarse, unsigned shift, bool is_last) {
        Fit fit = blank_;
        fit.settings = coarse.settings;
        fit.shift = shift;
        for (const HostPair& host_pair : evidence_.host_pairs.all()) {
            std::vector<Transit>& transits = fit.host_pairs.emplace_back(host_pair).transits;
            keep_hulls(transits, shift);
            transits.shrink_to_fit();
        }
        std::set<std::pair<const BarrierGroup*, std::size_t>> chosen;
        const bool is_aligned = !coarse.settings.front().correction.knots.empty();
        add_active_barriers(fit, chosen, never, is_aligned);
        constexpr int most_rounds = 20;
        for (int round = 0; round < most_rounds; ++round) {
            const double slack_ns = solve_for(fit);
            const std::int64_t too_tight_ns = whole(slack_ns - std::abs(slack_ns) * 0.75);
            if (fit.active_barriers.empty() || (slack_ns < 0 && !is_last) ||
                !add_active_barriers(fit, chosen, too_tight_ns, true)) {
                break;
            }
        }
        measure(fit);
        return fit;
    }

    /// Adds the tightest barrier of each stretch, if it is tighter than `below_ns`.
    bool add_active_barriers(Fit& fit,
                             std::set<std::pair<const BarrierGroup*, std::size_t>>& chosen,
                             std::int64_t below_ns, bool is_aligned) const {
        const std::size_t before = fit.active_barriers.size();
        each_group([&](const BarrierGroup& group) {
            std::map<std::int64_t, std::pair<std::int64_t, std::size_t>> tightest;
            for (std::size_t barrier = 0; barrier < group.size(); ++barrier) {
                const BarrierInterval overlap = is_aligned
                                                    ? fit.overlap_of({&group, barrier})
                                                    : BarrierInterval{0, group.looseness[barrier]};
                const std::pair entry(overlap.first_out - overlap.last_in, barrier);
                const bool is_an_end = barrier == 0 || barrier + 1 == group.size();
                if (entry.first < below_ns && !chosen.contains({&group, barrier})) {
                    const std::int64_t stretch =
                        is_an_end ? -1 - static_cast<std::int64_t>(barrier)
                                  : local_time_of(group[barrier]) >> (fit.shift - stretches_shift);
                    auto& best = tightest.try_emplace(stretch, entry).first->second;
                    best = std::min(best, entry);
                }
            }
            for (const auto& [stretch, entry] : tightest) {
                chosen.emplace(&group, entry.second);
                fit.active_barriers.push_back({&group, entry.second});
            }
        });
        return fit.active_barriers.size() > before;
    }

    /// The unknowns are changes to the fit's present settings, so they are small.
    double solve_for(Fit& fit) const {
        const std::uint32_t knots = knots_at(fit.shift);
        Problem problem{knots, std::ldexp(1, static_cast<int>(fit.shift)), is_fixed_, {}};
        const auto place_of = [&](std::uint32_t host, std::int64_t local_ns) {
            const double pieces =
                std::clamp(static_cast<double>(local_ns) / problem.piece_ns, 0.0, knots - 1.0);
            return Place{host * knots + static_cast<std::uint32_t>(pieces),
                         pieces - std::floor(pieces)};
        };
        for (const HostPair& host_pair : fit.host_pairs) {
            for (const Transit transit : host_pair.transits) {
                problem.constraints.push_back(
                    {place_of(host_pair.from, transit.sent),
                     place_of(host_pair.to, transit.arrived),
                     static_cast<double>(fit.time_of(host_pair.to, transit.arrived) -
                                         fit.time_of(host_pair.from, transit.sent))});
            }
        }
        Unknowns changes(origins_.size() * knots);
        for (const ActiveBarrier active : fit.active_barriers) {
            const Place inside{static_cast<std::uint32_t>(changes.size())};
            changes.push_back(0);
            const BarrierInterval overlap = fit.overlap_of(active);
            const std::int64_t middle = overlap.last_in + (overlap.first_out - overlap.last_in) / 2;
            for (std::size_t member = 0; member < active.group->hosts.size(); ++member) {
                const std::uint32_t host = active.group->hosts[member];
                const BarrierInterval interval = (*active.group)[active.barrier][member];
                if (interval.last_in != -never) {
                    problem.constraints.push_back(
                        {place_of(host, interval.last_in), inside,
                         static_cast<double>(middle - fit.time_of(host, interval.last_in)), 0.5});
                }
                if (interval.first_out != never) {
                    problem.constraints.push_back(
                        {inside, place_of(host, interval.first_out),
                         static_cast<double>(fit.time_of(host, interval.first_out) - middle), 0.5});
                }
            }
        }
        const double slack_ns = solve(problem, changes);
        for (std::size_t host = 0; host < origins_.size(); ++host) {
            change(fit.settings[host], std::span(changes).subspan(host * knots, knots), fit.shift);
        }
        return slack_ns;
    }

    static void change(ClockSetting& setting, std::span<const double> changes, unsigned shift) {
        const std::int64_t most_rise = whole(std::ldexp(most_drift, static_cast<int>(shift)));
        const Correction& old = setting.correction;
        Correction changed{{0}, shift};
        for (std::size_t knot = 1; knot < changes.size(); ++knot) {
            const std::int64_t before =
                old.knots.empty() ? 0 : old.at(static_cast<std::int64_t>(knot << shift));
            const std::int64_t last = changed.knots.back();
            changed.knots.push_back(
                std::clamp<std::int64_t>(before + whole(changes[knot]) - whole(changes[0]),
                                         last - most_rise, last + most_rise));
        }
        setting = {std::clamp<std::int64_t>(setting.wall_ns + whole(changes[0]),
                                            -Conversion::latest_ns / 4, Conversion::latest_ns),
                   std::move(changed)};
    }

    void measure(Fit& fit) const {
        for (const HostPair& host_pair : fit.host_pairs) {
            for (const Transit transit : host_pair.transits) {
                fit.least_slack_ns =
                    std::min(fit.least_slack_ns, fit.time_of(host_pair.to, transit.arrived) -
                                                     fit.time_of(host_pair.from, transit.sent));
            }
        }
        each_group([&](const BarrierGroup& group) {
            for (std::size_t barrier = 0; barrier < group.size(); ++barrier) {
                const BarrierInterval overlap = fit.overlap_of({&group, barrier});
                fit.least_slack_ns =
                    std::min(fit.least_slack_ns, overlap.first_out - overlap.last_in);
            }
        });
    }

    const Evidence& evidence_;
    std::int64_t span_ns_;
    std::vector<ClockSetting> origins_;  // where each host starts from
    std::vector<bool> is_fixed_;
    Fit blank_;
};

}  // namespace

std::int64_t Fit::time_of(std::uint32_t host, std::int64_t local_ns) const {
    // Bounded, so that differences of such times cannot overflow.
    constexpr std::int64_t far = Conversion::latest_ns / 4;
    const ClockSetting& setting = settings[host];
    const std::int64_t bend =
        setting.correction.knots.empty() ? 0 : setting.correction.at(local_ns);
    return std::clamp(setting.wall_ns - settings[reference].wall_ns, -2 * far, 2 * far) +
           std::clamp(local_ns, -far, far) + bend;
}

BarrierInterval Fit::overlap_of(std::span<const std::uint32_t> hosts,
                                std::span<const BarrierInterval> intervals) const {
    BarrierInterval overlap;
    for (std::size_t member = 0; member < intervals.size(); ++member) {
        const std::uint32_t host = hosts[member];
        if (intervals[member].last_in != -never) {
            overlap.last_in = std::max(overlap.last_in, time_of(host, intervals[member].last_in));
        }
        if (intervals[member].first_out != never) {
            overlap.first_out =
                std::min(overlap.first_out, time_of(host, intervals[member].first_out));
        }
    }
    return overlap;
}

Fit fit_clocks(const Evidence& evidence, const Clocks& clocks, std::int64_t span_ns,
               const Fit* earlier) {
    return Fitter(evidence, clocks, span_ns).fit(earlier);
}

}  // namespace mpitap::clocks
