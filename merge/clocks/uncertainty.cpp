#include "merge/clocks/uncertainty.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

namespace mpitap::clocks {
namespace {

constexpr double unbounded = HUGE_VAL;
/// How fast two fitted clocks may part where no evidence holds them: two crystals' tolerance.
constexpr double free_drift = 200e-6;
constexpr double rounding_ns = 3;

struct Sample {
    double time = 0;
    double slack = 0;
    std::size_t active = 0;
};

/// Two samples whose mix bounds an error at some time, since between them the error is straight.
struct Bracket {
    const Sample* before = nullptr;
    const Sample* after = nullptr;
    double fraction = 0;
    double strayed = 0;  // by free drift, if there are samples on one side only

    [[nodiscard]] double mix(double first, double second) const {
        return std::max(first + (second - first) * fraction, 0.0) + strayed + rounding_ns;
    }
};

/// Takes the tightest sample within `reach` on each side, or else the nearest.
Bracket bracket_of(std::span<const Sample> samples, double time, double reach) {
    const auto from = [&](double earliest) {
        return std::partition_point(samples.begin(), samples.end(),
                                    [&](const Sample& sample) { return sample.time < earliest; });
    };
    const auto middle = from(time);
    if (middle == samples.begin() || middle == samples.end()) {
        const Sample* nearest = middle == samples.begin() ? &samples.front() : &samples.back();
        return {nearest, nearest, 0, std::abs(nearest->time - time) * free_drift};
    }
    const auto is_tighter = [](const Sample& left, const Sample& right) {
        return left.slack < right.slack;
    };
    const Sample& before =
        *std::min_element(std::min(from(time - reach), middle - 1), middle, is_tighter);
    const Sample& after =
        *std::min_element(middle, std::max(from(time + reach), middle + 1), is_tighter);
    return {&before, &after, (time - before.time) / (after.time - before.time), 0};
}

struct Edge {
    std::size_t to = 0;
    double length = 0;
};
using Graph = std::vector<std::vector<Edge>>;

std::vector<double> distances(const Graph& graph, std::size_t from) {
    std::vector<double> found(graph.size(), unbounded);
    std::priority_queue<std::pair<double, std::size_t>> nearest;  // by minus the distance
    for (nearest.emplace(0, from); !nearest.empty();) {
        const auto [negated, node] = nearest.top();
        nearest.pop();
        if (found[node] == unbounded) {
            found[node] = -negated;
            for (const Edge edge : graph[node]) {
                if (found[edge.to] == unbounded) {
                    nearest.emplace(negated - edge.length, edge.to);
                }
            }
        }
    }
    return found;
}

/// By host, at one time.
struct Bounds {
    double time = 0;
    std::vector<double> too_late;
    std::vector<double> too_early;
};

class Prober {
public:
    explicit Prober(const Fit& fit) : fit_(fit) {
        for (const HostPair& host_pair : fit.host_pairs) {
            std::vector<Sample>& samples = host_pair_samples_.emplace_back();
            for (const Transit transit : host_pair.transits) {
                const std::int64_t sent = fit.time_of(host_pair.from, transit.sent);
                samples.push_back(
                    {static_cast<double>(sent),
                     static_cast<double>(fit.time_of(host_pair.to, transit.arrived) - sent)});
            }
            put_in_order(samples);
        }
        std::map<const BarrierGroup*, std::size_t> index_of;
        for (std::size_t active = 0; active < fit.active_barriers.size(); ++active) {
            const BarrierInterval overlap = fit.overlap_of(fit.active_barriers[active]);
            const std::size_t group =
                index_of.try_emplace(fit.active_barriers[active].group, index_of.size())
                    .first->second;
            group_samples_.resize(index_of.size());
            group_samples_[group].push_back(
                {static_cast<double>(overlap.last_in),
                 static_cast<double>(overlap.first_out - overlap.last_in), active});
        }
        for (std::vector<Sample>& samples : group_samples_) {
            put_in_order(samples);
        }
    }

    [[nodiscard]] double first_time() const { return first_time_; }
    [[nodiscard]] double last_time() const { return last_time_; }

    [[nodiscard]] Bounds at(double time, double reach) const {
        const std::size_t hosts = fit_.settings.size();
        Graph forwards(hosts + group_samples_.size());
        Graph backwards(forwards.size());
        const auto connect = [&](std::size_t from, std::size_t to, double length) {
            if (std::isfinite(length)) {
                forwards[from].push_back({to, length});
                backwards[to].push_back({from, length});
            }
        };
        for (std::size_t host_pair = 0; host_pair < host_pair_samples_.size(); ++host_pair) {
            const Bracket near = bracket_of(host_pair_samples_[host_pair], time, reach);
            connect(fit_.host_pairs[host_pair].from, fit_.host_pairs[host_pair].to,
                    near.mix(near.before->slack, near.after->slack));
        }
        for (std::size_t group = 0; group < group_samples_.size(); ++group) {
            const Bracket near = bracket_of(group_samples_[group], time, reach);
            const std::vector<std::uint32_t>& members =
                fit_.active_barriers[near.before->active].group->hosts;
            for (std::size_t member = 0; member < members.size(); ++member) {
                const auto [in_before, out_before] = slack_of(*near.before, member);
                const auto [in_after, out_after] = slack_of(*near.after, member);
                if (std::max(in_before, in_after) != unbounded) {
                    connect(members[member], hosts + group, near.mix(in_before, in_after));
                }
                if (std::max(out_before, out_after) != unbounded) {
                    connect(hosts + group, members[member], near.mix(out_before, out_after));
                }
            }
        }
        return {time, distances(forwards, fit_.reference), distances(backwards, fit_.reference)};
    }

private:
    void put_in_order(std::vector<Sample>& samples) {
        std::stable_sort(
            samples.begin(), samples.end(),
            [](const Sample& left, const Sample& right) { return left.time < right.time; });
        first_time_ = std::min(first_time_, samples.front().time);
        last_time_ = std::max(last_time_, samples.back().time);
    }

    /// How long before the barrier's last entry a host entered, and how long after it it left.
    [[nodiscard]] std::pair<double, double> slack_of(const Sample& sample,
                                                     std::size_t member) const {
        const ActiveBarrier active = fit_.active_barriers[sample.active];
        const std::uint32_t host = active.group->hosts[member];
        const BarrierInterval interval = (*active.group)[active.barrier][member];
        return {interval.last_in == -never
                    ? unbounded
                    : sample.time - static_cast<double>(fit_.time_of(host, interval.last_in)),
                interval.first_out == never
                    ? unbounded
                    : static_cast<double>(fit_.time_of(host, interval.first_out)) - sample.time};
    }

    const Fit& fit_;
    std::vector<std::vector<Sample>> host_pair_samples_;
    std::vector<std::vector<Sample>> group_samples_;
    double first_time_ = unbounded;
    double last_time_ = -unbounded;
};

/// Carries a bound from the outermost probe to `time`. The error grows no faster than from its
/// opposite bound at a probe further in.
double carried(double bound, double opposite_bound, double outer_time, double inner_time,
               double time, double fitted_drift) {
    const double apart = std::abs(outer_time - inner_time);
    const double most = free_drift + fitted_drift;
    const double drift = apart > 0 ? std::min((bound + opposite_bound) / apart, most) : most;
    return bound + drift * std::abs(time - outer_time);
}

}  // namespace

void state_uncertainty(const Fit& fit, std::int64_t span_ns, std::span<Host> hosts) {
    const Prober prober(fit);
    const double observed = prober.last_time() - prober.first_time();
    if (observed < 0) {
        return;
    }
    const double piece = std::ldexp(1, static_cast<int>(fit.shift));
    const std::size_t most_probes =
        std::max<std::size_t>(8, (1U << 21U) / (fit.host_pairs.size() + 16 * hosts.size()));
    const auto probes =
        std::clamp<std::size_t>(static_cast<std::size_t>(4 * observed / piece), 8, most_probes);
    const std::size_t per_piece = std::clamp<std::size_t>(
        static_cast<std::size_t>(probes * piece / (observed + 1)), 1, probes - 1);
    std::vector<Bounds> all;
    for (std::size_t probe = 0; probe < probes; ++probe) {
        all.push_back(prober.at(prober.first_time() + observed * (probe + 0.5) / probes,
                                piece > span_ns ? piece : piece / 2));
    }
    const double violated = std::max<double>(-fit.least_slack_ns, 0);
    for (std::uint32_t host = 0; host < hosts.size(); ++host) {
        const double fitted_drift = std::abs(hosts[host].drift_ppm) * 1e-6;
        const auto worst = [&](auto side, auto opposite) -> std::optional<std::int64_t> {
            double bound = 0;
            for (const Bounds& bounds : all) {
                bound = std::max(bound, (bounds.*side)[host]);
            }
            for (const bool is_start : {true, false}) {
                const Bounds& outer = is_start ? all.front() : all.back();
                const Bounds& inner = all[is_start ? per_piece : probes - 1 - per_piece];
                const auto end = static_cast<double>(fit.time_of(host, is_start ? 0 : span_ns));
                bound = std::max(bound, carried((outer.*side)[host], (inner.*opposite)[host],
                                                outer.time, inner.time, end, fitted_drift));
            }
            bound += violated;
            return bound < 1e18 ? std::optional<std::int64_t>(std::llround(std::ceil(bound)))
                                : std::nullopt;
        };
        const bool is_reference = host == fit.reference;
        hosts[host].maybe_earlier_ns =
            is_reference ? 0 : worst(&Bounds::too_late, &Bounds::too_early);
        hosts[host].maybe_later_ns =
            is_reference ? 0 : worst(&Bounds::too_early, &Bounds::too_late);
    }
}

}  // namespace mpitap::clocks
