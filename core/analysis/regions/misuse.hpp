// What the program got wrong in marking its regions, in sentences.
#pragma once

#include <cmath>
#include <string>
#include <vector>

#include "core/timeline/reader.hpp"

namespace mpitap::regions {

/// Whether the program named any region, counter or parameter. Else there is nothing to read.
bool has_annotations(const index::Trace& trace);

/// The first counter or parameter of each sort that the timeline ignores.
class IgnoredValues {
public:
    void on_step(const timeline::Step& step, Window window) {
        if (step.call.call == Call::counter || step.call.call == Call::parameter) {
            if (step.call.region == index::no_region) [[unlikely]] {
                outside_regions_.add(step, window);
            } else if (!std::isfinite(step.event->amount())) [[unlikely]] {
                not_finite_.add(step, window);
            }
        }
    }

    void merge(const IgnoredValues& other);
    /// One sentence for each kind of bad use on the selected ranks, these included.
    [[nodiscard]] std::vector<std::string> notices(const index::Trace& trace,
                                                   const timeline::Scope& scope) const;

private:
    struct First {
        std::int64_t time_ns = never;
        std::int32_t rank = 0;
        std::uint32_t thread = 0;
        std::int32_t name = absent;

        void add(const timeline::Step& step, Window window);
        void merge(const First& other);
    };

    First outside_regions_;
    First not_finite_;
};

}  // namespace mpitap::regions
