#include "core/analysis/analysis.hpp"

#include <tbb/task_group.h>

#include <algorithm>

#include "core/analysis/by_rank.hpp"

namespace mpitap::analysis {

void analyse(const Trace& trace, const Selection& selection, std::span<Analysis* const> analyses) {
    std::vector<matching::Listener*> listeners;
    std::copy_if(analyses.begin(), analyses.end(), std::back_inserter(listeners),
                 [](const Analysis* analysis) { return analysis->wants() != 0; });
    matching::Matcher matcher(trace.job(), listeners, selection);

    const auto visit = [&](std::span<const Event> events) {
        tbb::task_group beside_the_matcher;
        for (Analysis* analysis : analyses) {
            if (analysis->wants() == 0) {
                beside_the_matcher.run([=] { analysis->on_batch(events); });
            } else {
                analysis->on_batch(events);
            }
        }
        matcher.feed(events);
        beside_the_matcher.wait();
        std::for_each(analyses.begin(), analyses.end(), std::mem_fn(&Analysis::after_batch));
    };
    const auto caught_up = [&] {
        std::for_each(analyses.begin(), analyses.end(), std::mem_fn(&Analysis::on_caught_up));
    };
    // All of the trace: order counts from the start, and a partner may come at any time.
    if (std::any_of(analyses.begin(), analyses.end(), std::mem_fn(&Analysis::needs_time_order))) {
        trace.read({}, [&](std::span<const Event> events) {
            visit(events);
            caught_up();
        });
    } else {
        read_by_rank(trace, {}, visit, caught_up);
    }
    const matching::MatchCounts counts = matcher.finish();
    for (Analysis* analysis : analyses) {
        analysis->finish(counts);
    }
}

}  // namespace mpitap::analysis
