// Makes a slice's graph from the timelines of its ranks.
#pragma once

#include <tsl/robin_map.h>

#include <span>
#include <vector>

#include "core/analysis/waits/graph.hpp"
#include "core/timeline/scope.hpp"

namespace mpitap::waits {

class GraphBuilder {
public:
    /// `lines` gives one site for all those of a line.
    GraphBuilder(const index::Trace& trace, const timeline::Scope& scope,
                 std::span<const std::uint32_t> lines)
        : outline_(trace.outline()), scope_(scope), lines_(lines) {}

    void begin(std::uint32_t slice);
    void begin_rank(const timeline::RankTimeline& rank);
    void add(const timeline::Step& step);
    void end_rank(const timeline::RankTimeline& rank, std::span<const index::NextCall> next_calls);
    Graph take() { return std::move(graph_); }

private:
    /// A run of polls, which is a jump if the thread had nothing else to do.
    struct Loop {
        index::TimedCall run;
        index::Partner partner;
        std::uint32_t next_leg = none;  // none if that began before the slice
    };
    struct Draft : Thread {
        std::vector<Loop> loops;
    };

    Draft& draft_of(std::uint32_t thread);
    Draft& find_draft(std::uint32_t thread);
    void resume(const timeline::ThreadState& thread, std::span<const index::CarriedCall> calls);
    [[nodiscard]] Leg leg_of(const index::CallSpan& call, Window busy) const;
    /// Without its call.
    Leg& add_leg(Draft& draft, const timeline::Between& before);
    void add_wait(Draft& draft, const index::TimedCall& call, const index::Awaited& awaited,
                  bool is_latest);
    void add_jump(Draft& draft, std::int64_t at_ns, const index::Partner& partner,
                  std::int64_t call_end, std::uint32_t polls) const;
    void judge_loops(Draft& draft) const;

    const index::Outline& outline_;
    const timeline::Scope& scope_;
    std::span<const std::uint32_t> lines_;
    Graph graph_;

    // Of the rank at hand. The drafts keep their memory for the next.
    std::int32_t rank_ = 0;
    std::vector<Draft> drafts_;
    tsl::robin_map<std::uint32_t, std::uint32_t> places_;  // of the drafts, by thread
    Draft* current_ = nullptr;
};

}  // namespace mpitap::waits
