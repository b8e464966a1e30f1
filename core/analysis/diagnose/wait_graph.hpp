// Who waits for whom, as a graph of AND and OR nodes, and which ranks can never go on.
#pragma once

#include <span>
#include <vector>

#include "core/analysis/diagnose/states.hpp"

namespace mpitap::diagnose {

struct Deadlock {
    std::vector<std::int32_t> ranks;  // each waits for each other, directly or not; in order
    /// A short cycle through its lowest rank: each waits for the next, the last for the first.
    std::vector<const ThreadState*> cycle;
};

/// Linear in the ranks, their needs and the groups.
class WaitGraph {
public:
    enum class Belief : std::uint8_t {
        proven,  // what is in doubt may go on; so may a poller, and a thread outside MPI
        apparent,
    };

    /// The states must outlive it.
    WaitGraph(const States& states, Belief belief);

    [[nodiscard]] bool is_stuck(std::int32_t rank) const { return !goes_on_[rank]; }
    /// By their lowest rank.
    [[nodiscard]] std::vector<Deadlock> deadlocks() const;
    /// The other ranks that wait for one of these, directly or not; in order.
    [[nodiscard]] std::vector<std::int32_t> waiting_for(std::span<const std::int32_t> ranks) const;
    [[nodiscard]] bool is_awaited(std::int32_t rank) const { return !nodes_[rank].waiters.empty(); }

private:
    /// The ranks come first, each an OR of its threads; then threads and groups.
    struct Node {
        bool needs_all = false;  // an AND of nothing goes on, and an OR of nothing never does
        std::vector<std::uint32_t> needs;
        std::vector<std::uint32_t> waiters;
        const ThreadState* thread = nullptr;
    };

    std::uint32_t add_node(bool needs_all);
    void add_edge(std::uint32_t waiter, std::uint32_t needed);
    [[nodiscard]] std::uint32_t node_of(std::int32_t rank) const;
    std::uint32_t node_of(const Need& need);
    void add_rank(std::uint32_t rank, Belief belief);
    void find_who_goes_on();
    /// Goes the shortest way to a goal in the same component, adding the threads that it passes.
    template <typename IsGoal>
    std::uint32_t walk(std::uint32_t from, const IsGoal& is_goal,
                       std::span<const std::uint32_t> component_of,
                       std::vector<const ThreadState*>& threads) const;
    [[nodiscard]] std::vector<const ThreadState*> cycle_of(
        std::span<const std::int32_t> ranks, std::span<const std::uint32_t> component_of) const;

    const States& states_;
    std::vector<Node> nodes_;
    std::uint32_t free_node_ = 0;             // stands for whatever can go on
    std::vector<std::uint32_t> group_nodes_;  // an AND and an OR for each group, made on first use
    std::vector<bool> goes_on_;
};

}  // namespace mpitap::diagnose
