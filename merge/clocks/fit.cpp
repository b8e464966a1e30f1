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
/// Each piece is fitted to the tightest gathering of so many stretches of it, to begin with.
constexpr unsigned stretches_shift = 1;

std::int64_t whole(double ns) {
    return std::isfinite(ns) ? std::llround(std::clamp(ns, -1e17, 1e17)) : 0;
}

std::int64_t local_time_of(std::span<const Stay> stays) {
    const Stay stay = stays.front();
    return stay.first_out != never ? stay.first_out : stay.last_in;
}

class Fitter {
public:
    Fitter(const Evidence& evidence, const Clocks& clocks, std::int64_t span_ns)
        : evidence_(evidence), span_ns_(span_ns), frames_(clocks.by_wall_clock()) {
        choose_fixed_hosts(clocks.by_mpi_init());
    }

    Fit fit(const Fit* earlier) {
        unsigned shortest = 0;
        for (const Links& links : evidence_.links) {
            shortest = std::max(shortest, links.shift());
        }
        while (frames_.size() * knots_at(shortest) > most_knots && knots_at(shortest) > 2) {
            ++shortest;
        }
        Fit best = blank_;
        best.settings = frames_;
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
        const std::size_t hosts = frames_.size();
        boost::disjoint_sets_with_storage<> sets(hosts);
        for (const Links& links : evidence_.links) {
            for (const Link& link : links.all()) {
                sets.union_set(link.from, link.to);
            }
        }
        each_circle([&](const Circle& circle) {
            for (const std::uint32_t host : circle.hosts) {
                sets.union_set(circle.hosts.front(), host);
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
                frames_[set.front()].wall_ns +
                (by_mpi_init[host].wall_ns - by_mpi_init[set.front()].wall_ns);
            if (std::abs(guess - frames_[host].wall_ns) > most_skew_ns) {
                frames_[host].wall_ns = guess;
            }
        }
    }

    template <typename Visit>
    void each_circle(const Visit& visit) const {
        for (const Gatherings& gatherings : evidence_.gatherings) {
            std::for_each(gatherings.all().begin(), gatherings.all().end(), visit);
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
        for (const Links& links : evidence_.links) {
            for (const Link& link : links.all()) {
                std::vector<Passage>& passages = fit.links.emplace_back(link).passages;
                keep_hulls(passages, shift);
                passages.shrink_to_fit();
            }
        }
        std::set<std::pair<const Circle*, std::size_t>> chosen;
        const bool is_aligned = !coarse.settings.front().correction.knots.empty();
        add_pillars(fit, chosen, never, is_aligned);
        constexpr int most_rounds = 20;
        for (int round = 0; round < most_rounds; ++round) {
            const double slack_ns = solve_for(fit);
            const std::int64_t too_tight_ns = whole(slack_ns - std::abs(slack_ns) * 0.75);
            if (fit.pillars.empty() || (slack_ns < 0 && !is_last) ||
                !add_pillars(fit, chosen, too_tight_ns, true)) {
                break;
            }
        }
        measure(fit);
        return fit;
    }

    /// Adds the tightest gathering of each stretch, if it is tighter than `below_ns`.
    bool add_pillars(Fit& fit, std::set<std::pair<const Circle*, std::size_t>>& chosen,
                     std::int64_t below_ns, bool is_aligned) const {
        const std::size_t before = fit.pillars.size();
        each_circle([&](const Circle& circle) {
            std::map<std::int64_t, std::pair<std::int64_t, std::size_t>> tightest;
            for (std::size_t gathering = 0; gathering < circle.size(); ++gathering) {
                const Stay overlap = is_aligned ? fit.overlap_of({&circle, gathering})
                                                : Stay{0, circle.looseness[gathering]};
                const std::pair entry(overlap.first_out - overlap.last_in, gathering);
                const bool is_an_end = gathering == 0 || gathering + 1 == circle.size();
                if (entry.first < below_ns && !chosen.contains({&circle, gathering})) {
                    const std::int64_t stretch =
                        is_an_end
                            ? -1 - static_cast<std::int64_t>(gathering)
                            : local_time_of(circle[gathering]) >> (fit.shift - stretches_shift);
                    auto& best = tightest.try_emplace(stretch, entry).first->second;
                    best = std::min(best, entry);
                }
            }
            for (const auto& [stretch, entry] : tightest) {
                chosen.emplace(&circle, entry.second);
                fit.pillars.push_back({&circle, entry.second});
            }
        });
        return fit.pillars.size() > before;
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
        for (const Link& link : fit.links) {
            for (const Passage passage : link.passages) {
                problem.constraints.push_back(
                    {place_of(link.from, passage.sent), place_of(link.to, passage.arrived),
                     static_cast<double>(fit.time_of(link.to, passage.arrived) -
                                         fit.time_of(link.from, passage.sent))});
            }
        }
        Unknowns changes(frames_.size() * knots);
        for (const Pillar pillar : fit.pillars) {
            const Place inside{static_cast<std::uint32_t>(changes.size())};
            changes.push_back(0);
            const Stay overlap = fit.overlap_of(pillar);
            const std::int64_t middle = overlap.last_in + (overlap.first_out - overlap.last_in) / 2;
            for (std::size_t member = 0; member < pillar.circle->hosts.size(); ++member) {
                const std::uint32_t host = pillar.circle->hosts[member];
                const Stay stay = (*pillar.circle)[pillar.gathering][member];
                if (stay.last_in != -never) {
                    problem.constraints.push_back(
                        {place_of(host, stay.last_in), inside,
                         static_cast<double>(middle - fit.time_of(host, stay.last_in)), 0.5});
                }
                if (stay.first_out != never) {
                    problem.constraints.push_back(
                        {inside, place_of(host, stay.first_out),
                         static_cast<double>(fit.time_of(host, stay.first_out) - middle), 0.5});
                }
            }
        }
        const double slack_ns = solve(problem, changes);
        for (std::size_t host = 0; host < frames_.size(); ++host) {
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
        for (const Link& link : fit.links) {
            for (const Passage passage : link.passages) {
                fit.least_slack_ns =
                    std::min(fit.least_slack_ns, fit.time_of(link.to, passage.arrived) -
                                                     fit.time_of(link.from, passage.sent));
            }
        }
        each_circle([&](const Circle& circle) {
            for (std::size_t gathering = 0; gathering < circle.size(); ++gathering) {
                const Stay overlap = fit.overlap_of({&circle, gathering});
                fit.least_slack_ns =
                    std::min(fit.least_slack_ns, overlap.first_out - overlap.last_in);
            }
        });
    }

    const Evidence& evidence_;
    std::int64_t span_ns_;
    std::vector<ClockSetting> frames_;  // where each host starts from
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

Stay Fit::overlap_of(std::span<const std::uint32_t> hosts, std::span<const Stay> stays) const {
    Stay overlap;
    for (std::size_t member = 0; member < stays.size(); ++member) {
        const std::uint32_t host = hosts[member];
        if (stays[member].last_in != -never) {
            overlap.last_in = std::max(overlap.last_in, time_of(host, stays[member].last_in));
        }
        if (stays[member].first_out != never) {
            overlap.first_out = std::min(overlap.first_out, time_of(host, stays[member].first_out));
        }
    }
    return overlap;
}

Fit fit_clocks(const Evidence& evidence, const Clocks& clocks, std::int64_t span_ns,
               const Fit* earlier) {
    return Fitter(evidence, clocks, span_ns).fit(earlier);
}

}  // namespace mpitap::clocks
