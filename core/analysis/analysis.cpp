#include "core/analysis/analysis.hpp"

#include <optional>

namespace mpitap {

void analyse(const Trace& trace, const Selection& selection, std::span<Analysis* const> analyses) {
    std::vector<Listener*> listeners;
    Window window = selection.window;
    for (Analysis* analysis : analyses) {
        if (analysis->wants() != 0) {
            listeners.push_back(analysis);
        }
    }
    std::optional<Matcher> matcher;
    if (!listeners.empty()) {
        matcher.emplace(trace.job(), listeners, selection);
        window = {};  // order counts from the start, and a partner may come at any time
    }
    trace.read(window, [&](std::span<const Event> events) {
        for (Analysis* analysis : analyses) {
            analysis->on_batch(events);
        }
        if (matcher) {
            matcher->feed(events);
        }
    });
    const MatchCounts counts = matcher ? matcher->finish() : MatchCounts{};
    for (Analysis* analysis : analyses) {
        analysis->finish(counts);
    }
}

}  // namespace mpitap
