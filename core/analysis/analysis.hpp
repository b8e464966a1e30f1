// The common shape of an analysis, and the one pass over a trace that feeds any number of them.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "core/matching/matcher.hpp"
#include "core/model/trace.hpp"
#include "core/tables/table.hpp"

namespace mpitap::analysis {

/// Made from (const Job&, const Selection&). It may be shown more than was selected, since matching
/// needs that, and narrows its own results.
class Analysis : public matching::Listener {
public:
    /// One that needs no matching keeps this, and has only on_batch(), which runs on another
    /// thread.
    [[nodiscard]] unsigned wants() const override { return 0; }

    /// Otherwise the events of a wide job come as read_by_rank() gives them.
    [[nodiscard]] virtual bool needs_time_order() const { return false; }

    /// A listener gets each batch before the matcher does.
    virtual void on_batch(std::span<const Event> /*events*/) {}
    /// The matcher has seen the batch too, and its events are about to go.
    virtual void after_batch() {}
    /// See read_by_rank().
    virtual void on_caught_up() {}
    /// After the last callback.
    virtual void finish(const matching::MatchCounts& /*counts*/) {}

    /// After finish().
    [[nodiscard]] virtual Result result() const { return {}; }
};

/// Reads the trace once for all the analyses, and finishes them.
void analyse(const Trace& trace, const Selection& selection, std::span<Analysis* const> analyses);

inline void analyse(const Trace& trace, const Selection& selection, Analysis& analysis) {
    analyse(trace, selection, std::array{&analysis});
}

template <typename Wanted>
Result result_of(const Trace& trace, const Selection& selection = {}) {
    Wanted analysis(trace.job(), selection);
    analyse(trace, selection, analysis);
    return analysis.result();
}

}  // namespace mpitap::analysis
