// The common shape of an analysis, and the one pass over a trace that feeds any number of them.
//
// An analysis is made from (const Trace&, const Scope&) on every worker. That original reads
// nothing. Each thread has a clone, which listens to some of the slices, and at the end the sums of
// all clones are added to the leader's original. The result must not depend on who read which
// slice, nor on the order of adding.
#pragma once

#include <array>
#include <memory>
#include <span>
#include <string>

#include "core/analysis/match_counts.hpp"
#include "core/support/message.hpp"
#include "core/support/sums.hpp"
#include "core/tables/table.hpp"
#include "core/timeline/reader.hpp"

namespace mpitap::analysis {

using index::Trace;
using timeline::Scope;

class Analysis : public timeline::Listener {
public:
    /// Called on the original, by several threads at once. The clone has no sums yet.
    [[nodiscard]] virtual std::unique_ptr<Analysis> clone() = 0;

    /// How many slices after the window it needs, with all ranks. The others are shown them too.
    [[nodiscard]] virtual std::uint32_t slices_ahead() const { return 0; }

    // On a clone, around each slice that it listens to.
    virtual void begin_slice(std::uint32_t /*number*/) {}
    /// For what does not simply add up. The message goes to read_note(). The sequel runs after the
    /// notes of all later slices have been read; it may use the original, but not the clone.
    virtual TaskResult end_slice() { return {}; }
    /// On the original of every worker, from the last slice to the first.
    virtual void read_note(std::uint32_t /*slice*/, std::string_view /*note*/) {}

    /// All that it has counted, packed. It is not used afterwards.
    virtual std::string take_sums() = 0;
    virtual void add_sums(std::string_view sums) = 0;

    /// On the leader's original, once it has all the sums.
    virtual void finish(const MatchCounts& /*counts*/) {}
    /// After finish().
    [[nodiscard]] virtual Result result() const { return {}; }
};

/// An analysis whose sums are one value that pack() and add_to() can handle.
template <typename Sums>
class Summing : public Analysis {
public:
    std::string take_sums() override { return packed(std::exchange(sums_, Sums())); }
    void add_sums(std::string_view sums) override { add_to(sums_, unpacked<Sums>(sums)); }

protected:
    Sums sums_;
};

/// Reads the slices once for all the analyses, on every thread of every worker of the trace. All
/// workers call it. It returns whether this one leads, and so has finished the analyses.
bool analyse(const Trace& trace, const Scope& scope, std::span<Analysis* const> analyses,
             std::span<const timeline::Slice> slices);
/// Likewise for the slices of the scope.
bool analyse(const Trace& trace, const Scope& scope, std::span<Analysis* const> analyses);

inline bool analyse(const Trace& trace, const Scope& scope, Analysis& analysis) {
    return analyse(trace, scope, std::array{&analysis});
}

/// Empty except on the leader.
template <typename Wanted>
Result result_of(const Trace& trace, const Selection& selection = {}) {
    const Scope scope(trace, selection);
    Wanted analysis(trace, scope);
    return analyse(trace, scope, analysis) ? analysis.result() : Result();
}

}  // namespace mpitap::analysis
