#include "core/analysis/diagnose/wait_graph.hpp"

#include <algorithm>
#include <boost/graph/adjacency_list.hpp>
#include <boost/graph/strong_components.hpp>
#include <map>
#include <unordered_map>

namespace mpitap::diagnose {

WaitGraph::WaitGraph(const States& states, Belief belief)
    : states_(states), nodes_(states.ranks.size()), group_nodes_(2 * states.groups.size()) {
    free_node_ = add_node(true);
    for (std::uint32_t rank = 0; rank < states.ranks.size(); ++rank) {
        add_rank(rank, belief);
    }
    find_who_goes_on();
}

std::uint32_t WaitGraph::add_node(bool needs_all) {
    nodes_.emplace_back().needs_all = needs_all;
    return static_cast<std::uint32_t>(nodes_.size() - 1);
}

void WaitGraph::add_edge(std::uint32_t waiter, std::uint32_t needed) {
    nodes_[waiter].needs.push_back(needed);
    nodes_[needed].waiters.push_back(waiter);
}

std::uint32_t WaitGraph::node_of(std::int32_t rank) const {
    return rank < 0 ? free_node_ : static_cast<std::uint32_t>(rank);
}

std::uint32_t WaitGraph::node_of(const Need& need) {
    if (need.of == Need::Of::one) {
        return node_of(need.whom);
    }
    const bool needs_all = need.of == Need::Of::all;
    std::uint32_t& node = group_nodes_[2 * need.whom + (needs_all ? 1 : 0)];
    if (node == 0) {
        node = add_node(needs_all);
        for (const std::int32_t rank : states_.groups[need.whom]) {
            add_edge(node, node_of(rank));
        }
    }
    return node;
}

void WaitGraph::add_rank(std::uint32_t rank, Belief belief) {
    const RankState& state = states_.ranks[rank];
    if (state.main().kind == StateKind::finished) {
        return;
    }
    // A rank that died could have gone on, so those that wait for it are in no deadlock.
    for (const ThreadState& thread : state.threads) {
        const bool is_idle_helper =
            thread.kind == StateKind::outside_mpi && &thread != &state.main();
        if (belief == Belief::apparent && is_idle_helper) {
            continue;
        }
        if (thread.needs.empty() ||
            (belief == Belief::proven && thread.kind != StateKind::blocked)) {
            add_edge(rank, free_node_);
            continue;
        }
        const std::uint32_t node = add_node(!thread.needs_only_one);
        nodes_[node].thread = &thread;
        add_edge(rank, node);
        for (const Need& need : thread.needs) {
            const bool counts = belief == Belief::apparent || need.doubt == Doubt::none;
            add_edge(node, counts ? node_of(need) : free_node_);
        }
    }
}

void WaitGraph::find_who_goes_on() {
    goes_on_.resize(nodes_.size());
    std::vector<std::size_t> lacking(nodes_.size());
    std::vector<std::uint32_t> ready;
    for (std::uint32_t node = 0; node < nodes_.size(); ++node) {
        lacking[node] = nodes_[node].needs_all ? nodes_[node].needs.size() : 1;
        if (lacking[node] == 0) {
            ready.push_back(node);
        }
    }
    while (!ready.empty()) {
        const std::uint32_t node = ready.back();
        ready.pop_back();
        goes_on_[node] = true;
        for (const std::uint32_t waiter : nodes_[node].waiters) {
            if (lacking[waiter] > 0 && --lacking[waiter] == 0) {
                ready.push_back(waiter);
            }
        }
    }
}

template <typename IsGoal>
std::uint32_t WaitGraph::walk(std::uint32_t from, const IsGoal& is_goal,
                              std::span<const std::uint32_t> component_of,
                              std::vector<const ThreadState*>& threads) const {
    std::unordered_map<std::uint32_t, std::uint32_t> came_from{{from, from}};
    std::vector<std::uint32_t> queue{from};
    for (std::size_t next = 0; next < queue.size(); ++next) {
        const std::uint32_t node = queue[next];
        if (is_goal(node)) {
            const std::ptrdiff_t before = std::ssize(threads);
            for (std::uint32_t back = node; back != from; back = came_from.at(back)) {
                if (nodes_[back].thread != nullptr) {
                    threads.push_back(nodes_[back].thread);
                }
            }
            std::reverse(threads.begin() + before, threads.end());
            return node;
        }
        for (const std::uint32_t needed : nodes_[node].needs) {
            if (component_of[needed] == component_of[from] &&
                came_from.try_emplace(needed, node).second) {
                queue.push_back(needed);
            }
        }
    }
    return from;
}

std::vector<const ThreadState*> WaitGraph::cycle_of(
    std::span<const std::int32_t> ranks, std::span<const std::uint32_t> component_of) const {
    const std::uint32_t first = node_of(ranks.front());
    std::vector<const ThreadState*> cycle;
    if (ranks.size() == 1) {
        // That a wildcard would take the rank's own message makes no cycle.
        const auto names_itself = [&](std::uint32_t node) {
            const std::vector<std::uint32_t>& needs = nodes_[node].needs;
            return nodes_[node].thread != nullptr &&
                   std::find(needs.begin(), needs.end(), first) != needs.end();
        };
        walk(first, names_itself, component_of, cycle);
        return cycle;
    }
    const auto is_other = [&](std::uint32_t node) { return node < free_node_ && node != first; };
    const std::uint32_t second = walk(first, is_other, component_of, cycle);
    walk(
        second, [&](std::uint32_t node) { return node == first; }, component_of, cycle);
    return cycle;
}

std::vector<Deadlock> WaitGraph::deadlocks() const {
    boost::adjacency_list<> stuck(nodes_.size());
    for (std::uint32_t node = 0; node < nodes_.size(); ++node) {
        for (const std::uint32_t needed : nodes_[node].needs) {
            if (!goes_on_[node] && !goes_on_[needed]) {
                boost::add_edge(node, needed, stuck);
            }
        }
    }
    std::vector<std::uint32_t> component_of(nodes_.size());
    boost::strong_components(stuck, component_of.data());

    std::map<std::uint32_t, Deadlock> components;
    for (std::int32_t rank = 0; rank < std::ssize(states_.ranks); ++rank) {
        if (is_stuck(rank)) {
            components[component_of[rank]].ranks.push_back(rank);
        }
    }
    std::vector<Deadlock> found;
    for (auto& [component, deadlock] : components) {
        deadlock.cycle = cycle_of(deadlock.ranks, component_of);
        if (!deadlock.cycle.empty()) {
            found.push_back(std::move(deadlock));
        }
    }
    std::sort(found.begin(), found.end(), [](const Deadlock& left, const Deadlock& right) {
        return left.ranks.front() < right.ranks.front();
    });
    return found;
}

std::vector<std::int32_t> WaitGraph::waiting_for(std::span<const std::int32_t> ranks) const {
    std::vector<bool> seen(nodes_.size());
    std::vector<std::uint32_t> queue(ranks.begin(), ranks.end());
    for (const std::int32_t rank : ranks) {
        seen[rank] = true;
    }
    std::vector<std::int32_t> waiting;
    for (std::size_t next = 0; next < queue.size(); ++next) {
        for (const std::uint32_t waiter : nodes_[queue[next]].waiters) {
            if (!seen[waiter]) {
                seen[waiter] = true;
                queue.push_back(waiter);
                if (waiter < states_.ranks.size()) {
                    waiting.push_back(static_cast<std::int32_t>(waiter));
                }
            }
        }
    }
    std::sort(waiting.begin(), waiting.end());
    return waiting;
}

}  // namespace mpitap::diagnose
