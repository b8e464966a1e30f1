// From the anchors of one clock domain to the rate of its ticks and its wall clock.
#pragma once

#include <cstdint>
#include <vector>

#include "core/model/definitions.hpp"

namespace mpitap::discover {

/// One straight line for the whole run. The counter runs free, so following the monotonic clock's
/// slewing would only add its bends to the drift that the alignment has to undo.
struct TickLine {
    double ns_per_tick = 1;
    bool rate_known = false;  // else the anchors were too few or absurd, and the rate is a guess
    /// The earliest and latest instants, with the wall clock as it then stood.
    Anchor first;
    Anchor last;
};

/// A small sample of any number of anchors, which does not depend on the order of adding them.
class Anchors {
public:
    void add(const Anchor& anchor);
    void add(const Anchors& others);

    [[nodiscard]] TickLine fit() const;

private:
    std::vector<Anchor> kept_;  // the earliest and the latest, by ticks
};

}  // namespace mpitap::discover
