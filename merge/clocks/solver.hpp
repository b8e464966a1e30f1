// Bends the hosts' clocks as little as will leave every constraint some slack.
//
// It minimises the squares of the slack that is lacking, plus a faint pull towards a centre, by
// Newton's method. Each step is solved by conjugate gradients, so the cost follows the constraints.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace mpitap::clocks {

/// Nanoseconds to add: the knots of each host in turn, then one number for each barrier, which
/// is an instant when all its members were inside.
using Unknowns = std::vector<double>;

/// A place between two neighbouring unknowns.
struct Place {
    std::uint32_t index = 0;
    double fraction = 0;

    [[nodiscard]] double in(const Unknowns& all) const {
        return fraction == 0 ? all[index] : all[index] + (all[index + 1] - all[index]) * fraction;
    }
};

/// `earlier` must not come after `later`.
struct Constraint {
    Place earlier;
    Place later;
    double gap_ns = 0;  // before anything is added
    double share = 1;   // of the margin: the way into a barrier and the way out get half each

    [[nodiscard]] double slack(const Unknowns& all) const {
        return gap_ns + later.in(all)-earlier.in(all);
    }
};

struct Problem {
    std::uint32_t knots = 2;  // of each host
    double piece_ns = 1;
    std::vector<bool> is_fixed;  // by host
    std::vector<Constraint> constraints;
};

/// Makes the least slack about as large as it can be, or, where the constraints are all loose,
/// only just positive. Starts from `unknowns` and stays near. Returns the least slack.
double solve(const Problem& problem, Unknowns& unknowns);

}  // namespace mpitap::clocks
