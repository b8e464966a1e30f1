#include "merge/clocks/solver.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace mpitap::clocks {
namespace {

/// Evidence that leaves more room than this shows idle time rather than latency, so its middle is
/// no better a guess than the wall clock.
constexpr double most_margin_ns = 200'000;
/// Quicker than any network.
constexpr double least_margin_ns = 100;
constexpr int most_margins = 12;

double dot(const Unknowns& left, const Unknowns& right) {
    return std::inner_product(left.begin(), left.end(), right.begin(), 0.0);
}

void add_scaled(Unknowns& to, double factor, const Unknowns& from) {
    for (std::size_t index = 0; index < to.size(); ++index) {
        to[index] += factor * from[index];
    }
}

void add_at(Unknowns& to, Place place, double amount) {
    to[place.index] += amount * (1 - place.fraction);
    if (place.fraction != 0) {
        to[place.index + 1] += amount * place.fraction;
    }
}

class Solver {
public:
    Solver(const Problem& problem, Unknowns& unknowns)
        : problem_(problem),
          unknowns_(unknowns),
          host_unknowns_(problem.is_fixed.size() * problem.knots),
          offset_weight_(1e-11 / problem.knots) {}

    void recentre() { centre_ = unknowns_; }

    void minimise(double margin_ns) {
        // A drift of 100 ppm weighs as much as a constraint that lacks the whole margin.
        const double ratio = std::max(margin_ns, least_margin_ns) / (100e-6 * problem_.piece_ns);
        drift_weight_ = std::max(ratio * ratio, 1e-8);
        constexpr int most_steps = 50;
        double cost = HUGE_VAL;
        for (int step = 0, idle_steps = 0; step < most_steps && idle_steps < 2; ++step) {
            Unknowns downhill(unknowns_.size());
            const double before = std::exchange(cost, find_lacking(margin_ns, downhill));
            if (most_lack_ <= 1 + margin_ns / 5) {
                return;
            }
            idle_steps = cost > 0.99 * before ? idle_steps + 1 : 0;
            const Unknowns direction = newton_direction(std::move(downhill));
            add_scaled(unknowns_, best_length(direction, margin_ns), direction);
        }
    }

    struct Slack {
        double least = HUGE_VAL;
        double attainable = HUGE_VAL;  // no unknowns have a larger least slack
    };

    [[nodiscard]] Slack slack(double margin_ns) const {
        Slack found;
        double weighted = 0;
        double weights = 0;
        for (const Constraint& constraint : problem_.constraints) {
            const double slack = constraint.slack(unknowns_);
            const double lack = std::max(margin_ns * constraint.share - slack, 0.0);
            found.least = std::min(found.least, slack / constraint.share);
            weighted += lack * slack;
            weights += lack * constraint.share;
        }
        found.attainable = weights > 0 ? weighted / weights : margin_ns;
        return found;
    }

private:
    /// The gradient of the pull, at `away` from the centre.
    [[nodiscard]] Unknowns pull(const Unknowns& away) const {
        Unknowns force(away.size());
        for (std::size_t index = 0; index < away.size(); ++index) {
            force[index] = weight_of(index) * away[index];
        }
        for (std::size_t first = 0; first < host_unknowns_; first += problem_.knots) {
            for (std::size_t index = first + 1; index < first + problem_.knots; ++index) {
                const double bend = drift_weight_ * (away[index] - away[index - 1]);
                force[index] += bend;
                force[index - 1] -= bend;
            }
        }
        return force;
    }

    [[nodiscard]] double weight_of(std::size_t index) const {
        return index < host_unknowns_ ? offset_weight_ : offset_weight_ / 1000;
    }

    [[nodiscard]] Unknowns away_from_centre() const {
        Unknowns away = unknowns_;
        add_scaled(away, -1, centre_);
        return away;
    }

    /// Factors the tridiagonal part of the Hessian, which is all that a host has by itself.
    void factor() {
        diagonal_.assign(unknowns_.size(), 0);
        below_.assign(unknowns_.size() + 1, 0);
        for (const Constraint* constraint : lacking_) {
            for (const Place place : {constraint->earlier, constraint->later}) {
                diagonal_[place.index] += (1 - place.fraction) * (1 - place.fraction);
                if (place.fraction != 0) {
                    diagonal_[place.index + 1] += place.fraction * place.fraction;
                    below_[place.index + 1] += place.fraction * (1 - place.fraction);
                }
            }
        }
        for (std::size_t index = 0; index < diagonal_.size(); ++index) {
            diagonal_[index] += weight_of(index);
            if (index < host_unknowns_) {
                const bool has_before = index % problem_.knots != 0;
                const bool has_after = (index + 1) % problem_.knots != 0;
                diagonal_[index] += drift_weight_ * ((has_before ? 1 : 0) + (has_after ? 1 : 0));
                if (has_before) {
                    const double coupling = below_[index] - drift_weight_;
                    below_[index] = coupling / diagonal_[index - 1];
                    diagonal_[index] =
                        std::max(diagonal_[index] - below_[index] * coupling, offset_weight_);
                }
            }
        }
    }

    [[nodiscard]] Unknowns preconditioned(Unknowns values) const {
        for (std::size_t index = 1; index < values.size(); ++index) {
            values[index] -= below_[index] * values[index - 1];
        }
        double next = 0;
        for (std::size_t index = values.size(); index-- > 0;) {
            next = values[index] = values[index] / diagonal_[index] - below_[index + 1] * next;
        }
        for (std::size_t host = 0; host < problem_.is_fixed.size(); ++host) {
            if (problem_.is_fixed[host]) {
                std::fill_n(values.begin() + host * problem_.knots, problem_.knots, 0);
            }
        }
        return values;
    }

    /// Returns the objective, and adds minus half its gradient to `downhill`.
    double find_lacking(double margin_ns, Unknowns& downhill) {
        const Unknowns away = away_from_centre();
        add_scaled(downhill, -1, pull(away));
        double cost = -dot(downhill, away);
        lacking_.clear();
        most_lack_ = 0;
        for (const Constraint& constraint : problem_.constraints) {
            const double lack = margin_ns * constraint.share - constraint.slack(unknowns_);
            if (lack > 0) {
                lacking_.push_back(&constraint);
                add_at(downhill, constraint.later, lack);
                add_at(downhill, constraint.earlier, -lack);
                cost += lack * lack;
                most_lack_ = std::max(most_lack_, lack / constraint.share);
            }
        }
        return cost;
    }

    Unknowns newton_direction(Unknowns residual) {
        factor();
        Unknowns direction(unknowns_.size());
        Unknowns search = preconditioned(residual);
        double size = dot(residual, search);
        const double small_enough = size * 1e-3;
        for (int round = 0; round < 100 && size > small_enough; ++round) {
            Unknowns response = pull(search);
            for (const Constraint* constraint : lacking_) {
                const double change = constraint->later.in(search)-constraint->earlier.in(search);
                add_at(response, constraint->later, change);
                add_at(response, constraint->earlier, -change);
            }
            const double curvature = dot(search, response);
            if (curvature <= 0) {
                break;
            }
            add_scaled(direction, size / curvature, search);
            add_scaled(residual, -size / curvature, response);
            Unknowns next = preconditioned(residual);
            const double next_size = dot(residual, next);
            add_scaled(next, next_size / size, search);
            search = std::move(next);
            size = next_size;
        }
        return direction;
    }

    /// Along a line the objective's derivative is piecewise linear, with a corner where each
    /// constraint starts or stops lacking; this walks the corners to its zero.
    [[nodiscard]] double best_length(const Unknowns& direction, double margin_ns) const {
        constexpr double longest = 2;
        struct Corner {
            double length, lack, gain;
        };
        const Unknowns pulled = pull(direction);
        double value = dot(pulled, away_from_centre());
        double rise = dot(pulled, direction);
        std::vector<Corner> corners;
        for (const Constraint& constraint : problem_.constraints) {
            const double lack = margin_ns * constraint.share - constraint.slack(unknowns_);
            const double gain = constraint.later.in(direction)-constraint.earlier.in(direction);
            value -= lack > 0 ? lack * gain : 0;
            rise += lack > 0 ? gain * gain : 0;
            if ((lack > 0) != (lack - longest * gain > 0)) {
                corners.push_back({lack / gain, lack, gain});
            }
        }
        const auto is_later = [](Corner left, Corner right) { return left.length > right.length; };
        std::make_heap(corners.begin(), corners.end(), is_later);
        double passed = 0;
        for (; !corners.empty() && value + rise * corners.front().length < 0; corners.pop_back()) {
            const Corner corner = corners.front();
            const double joins = corner.lack > 0 ? -1 : 1;
            value -= joins * corner.lack * corner.gain;
            rise += joins * corner.gain * corner.gain;
            passed = corner.length;
            std::pop_heap(corners.begin(), corners.end(), is_later);
        }
        const double limit = corners.empty() ? longest : corners.front().length;
        return rise > 0 ? std::clamp(-value / rise, passed, limit) : passed;
    }

    const Problem& problem_;
    Unknowns& unknowns_;
    Unknowns centre_;
    std::size_t host_unknowns_;
    double offset_weight_;
    double drift_weight_ = 0;
    std::vector<const Constraint*> lacking_;
    double most_lack_ = 0;
    std::vector<double> diagonal_;
    std::vector<double> below_;
};

}  // namespace

double solve(const Problem& problem, Unknowns& unknowns) {
    Solver solver(problem, unknowns);
    if (problem.knots == 2) {
        // Straight clocks may start seconds off, and a step that long leaves noise in the drifts.
        solver.recentre();
        solver.minimise(least_margin_ns);
        for (std::size_t host = 0; host < problem.is_fixed.size(); ++host) {
            unknowns[2 * host + 1] = unknowns[2 * host];
        }
        solver.recentre();
        solver.minimise(least_margin_ns);
    }
    solver.recentre();
    const Unknowns start = unknowns;
    // A wide margin makes the problem smooth, and shows how wide a one can be had.
    double margin_ns = most_margin_ns;
    for (int round = 0;; ++round) {
        solver.minimise(margin_ns);
        const Solver::Slack slack = solver.slack(margin_ns);
        if (slack.least > most_margin_ns / 2) {
            unknowns = start;
            solver.minimise(least_margin_ns);
            return solver.slack(least_margin_ns).least;
        }
        // If none can, the least squares of the violations are the best that there is.
        if ((slack.least > 0 && slack.least >= slack.attainable * 0.7) || margin_ns == 0 ||
            round == most_margins) {
            return slack.least;
        }
        margin_ns = std::max(slack.attainable, 0.0);
    }
}

}  // namespace mpitap::clocks
