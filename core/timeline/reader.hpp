// Reads any slice of a trace as timelines, one rank after another.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/index/trace.hpp"
#include "core/timeline/rank_timeline.hpp"
#include "core/timeline/scope.hpp"

namespace mpitap::timeline {

using index::Trace;

/// It may be shown more than was selected. Arguments are valid only during the call, except that a
/// step's event stays valid until end_block().
class Listener {
public:
    virtual ~Listener() = default;

    /// Else operations have no partner and no match.
    [[nodiscard]] virtual bool needs_links() const { return true; }
    /// Else it is not shown the ranks outside the selection.
    [[nodiscard]] virtual bool needs_all_ranks() const { return false; }

    virtual void begin_rank(const RankTimeline& /*rank*/) {}
    virtual void on_step(const Step& /*step*/) {}
    /// Before the step that ends it, the innermost first.
    virtual void on_region(const RegionInstance& /*instance*/) {}
    /// A request that no step completes.
    virtual void on_unfinished(const Operation& /*request*/) {}
    /// `next_calls` are by thread, for those that have more.
    virtual void end_rank(const RankTimeline& /*rank*/,
                          std::span<const index::NextCall> /*next_calls*/) {}
    virtual void end_block() {}
};

/// Some or all of the chunks of one slice.
struct Slice {
    std::uint32_t number = 0;
    std::vector<std::uint32_t> chunks;
};

/// In order of time, and checked for damage. Call it on all workers.
std::vector<Slice> slices_where(const Trace& trace,
                                const std::function<bool(const index::ChunkEntry&)>& is_wanted);

/// Those with a call in the scope's window, and those that end a request or region that is open in
/// it.
std::vector<Slice> slices_of(const Trace& trace, const Scope& scope, bool all_ranks);

/// For one thread. It keeps its memory from one slice to the next.
class SliceReader {
public:
    SliceReader(const Trace& trace, const Scope& scope, std::vector<Listener*> listeners);
    SliceReader(const SliceReader&) = delete;
    SliceReader& operator=(const SliceReader&) = delete;

    void read(const Slice& slice);

private:
    void read_rank(const index::ChunkEntry& chunk);
    void read_lost(const index::ChunkEntry& chunk);
    void begin(std::int32_t rank, const index::ChunkEntry& chunk, RankState& state);
    void end(std::span<const index::NextCall> next_calls);
    [[nodiscard]] bool is_wanted(std::int32_t rank) const;

    const Trace& trace_;
    const Scope& scope_;
    std::vector<Listener*> listeners_;
    bool needs_links_ = false;
    bool needs_all_ranks_ = false;
    index::BlockDecoder decoder_;
    std::string buffer_;
    RankTimeline timeline_;
    bool is_in_rank_ = false;
};

/// Shows one listener the selected slices in order, on this thread.
void read_in_order(const Trace& trace, const Scope& scope, Listener& listener);

}  // namespace mpitap::timeline
