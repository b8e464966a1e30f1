#include "core/analysis/diagnose/states.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/analysis/diagnose/needs.hpp"

namespace mpitap::diagnose {
namespace {

bool is_poll(Call call) { return info(call).kind == Kind::test || info(call).has(roles::flag); }

bool may_block(Call call) {
    const Kind kind = info(call).kind;
    return !info(call).is_nonblocking() && !info(call).is_persistent() && !is_poll(call) &&
           kind != Kind::local && kind != Kind::control && kind != Kind::cancel &&
           kind != Kind::start && kind != Kind::request_free && kind != Kind::request_update;
}

std::int64_t largest_buffered(const index::Trace& trace) {
    return std::ranges::max(trace.outline().ranks, {}, &index::RankEntry::largest_buffered)
        .largest_buffered;
}

class StateFinder {
public:
    StateFinder(const index::Trace& trace, const LastCalls& last_calls,
                const PendingOperations& pending, std::vector<Group>& groups)
        : trace_(trace),
          job_(trace.job()),
          last_calls_(last_calls),
          needs_(job_, last_calls, pending, largest_buffered(trace), groups),
          has_running_rank_(job_.hosts.size()) {
        for (const RankInfo& rank : job_.ranks) {
            if (rank.running) {
                has_running_rank_[rank.host] = true;
            }
        }
    }

    RankState state_of(std::int32_t rank) {
        const RankInfo& known = job_.ranks[rank];
        RankState state;
        const std::optional<std::int64_t> end = seen_until(job_, known);
        state.until_ns = std::max(end.value_or(job_.duration_ns), known.last_ns);
        state.until_is_exact = end.has_value();
        for (const auto& [number, thread] : last_calls_.threads_of(rank)) {
            state.threads.push_back(state_of(rank, number, thread, state.until_ns));
        }
        if (state.threads.empty()) {
            state.threads.emplace_back().rank = rank;
        }
        std::stable_sort(state.threads.begin(), state.threads.end(),
                         [](const ThreadState& left, const ThreadState& right) {
                             return left.kind < right.kind;
                         });
        apply_ending(known, state);
        return state;
    }

private:
    ThreadState state_of(std::int32_t rank, std::uint32_t number, const ThreadEnd& end,
                         std::int64_t until_ns) {
        ThreadState thread;
        thread.rank = rank;
        thread.thread = number;
        thread.region = trace_.region_path(last_calls_.region_of(rank, number));
        const auto set = [&](StateKind kind, const Record& head, std::int64_t since_ns) {
            thread.kind = kind;
            thread.call = head.call;
            thread.site = head.site;
            thread.since_ns = since_ns;
        };
        const UnfinishedCall* open = end.open.empty() ? nullptr : &end.open.back();
        const UnfinishedCall* polls = latest_polls(end);
        if (polls != nullptr && (open != nullptr ? is_poll(open->head.call)
                                                 : still_polls(rank, end, polls->head.end))) {
            set(StateKind::polling, polls->head, end.polling_since_ns);
            add_polled(thread, end, polls->head.end);
        } else if (open != nullptr) {
            set(StateKind::in_call, open->head, open->head.start);
            describe_open_call(thread, *open, until_ns);
        } else {
            const Record& last = polls != nullptr ? polls->head : *end.last;
            set(last.failure == Failure::none ? StateKind::outside_mpi : StateKind::failed, last,
                last.end);
            thread.note = last.failure == Failure::none ? "" : name_of(last.failure);
        }
        return thread;
    }

    static const UnfinishedCall* latest_polls(const ThreadEnd& end) {
        const auto latest = std::max_element(
            end.polls.begin(), end.polls.end(),
            [](const auto& left, const auto& right) { return left.head.end < right.head.end; });
        return latest == end.polls.end() ? nullptr : &*latest;
    }

    /// Whether its silence since the last poll is like those between its polls.
    [[nodiscard]] bool still_polls(std::int32_t rank, const ThreadEnd& end,
                                   std::int64_t last_poll_ns) const {
        const std::int64_t now =
            job_.ranks[rank].running ? job_.observed_ns.value_or(last_sign_ns_) : last_sign_ns_;
        const auto span = static_cast<double>(last_poll_ns - end.polling_since_ns);
        const double descheduled = std::clamp(span, 1e8, 3e9);
        return end.poll_count > 1 && static_cast<double>(now - last_poll_ns) <=
                                         10 * span / (end.poll_count - 1) + descheduled;
    }

    void add_polled(ThreadState& thread, const ThreadEnd& end, std::int64_t last_poll_ns) {
        const std::int64_t recent_ns = last_poll_ns - (last_poll_ns - end.polling_since_ns) / 2;
        for (const UnfinishedCall& polls : end.polls) {
            if (polls.head.end >= recent_ns) {
                needs_.add_needs(thread, polls);
            }
        }
        thread.needs_only_one = true;
    }

    /// MPI's default handler ends the process inside such a call.
    [[nodiscard]] bool names_no_member(const Record& head) const {
        if (head.peer != unknown_peer || head.comm == no_comm) {
            return false;
        }
        const Comm& comm = job_.comms[head.comm];
        return !comm.members.empty() && !comm.members.contains(unknown_peer) &&
               !comm.remote.contains(unknown_peer);
    }

    void describe_open_call(ThreadState& thread, const UnfinishedCall& open,
                            std::int64_t until_ns) {
        const Record& head = open.head;
        if (head.call == Call::Abort) {
            thread.kind = StateKind::aborted;
            thread.note = fmt::format("code {}", head.tag);
        } else if (head.failure != Failure::none || names_no_member(head)) {
            thread.kind = StateKind::failed;
            thread.note = head.failure == Failure::none ? "no such rank" : name_of(head.failure);
        } else if (may_block(head.call)) {
            thread.kind = StateKind::blocked;
            needs_.find_needs(thread, open, until_ns - head.start);
            thread.note = thread.needs.empty() ? "its partners have arrived" : "";
        }
    }

    /// What is known of the whole process goes before what its threads were last seen doing.
    void apply_ending(const RankInfo& known, RankState& state) const {
        ThreadState& main = state.threads.front();
        const auto become = [&](StateKind kind, std::string note, bool keeps_call) {
            state.threads.resize(1);
            main.kind = kind;
            main.note = std::move(note);
            main.needs.clear();
            main.since_ns.reset();
            if (!keeps_call) {
                main.call.reset();
                main.site = no_site;
                main.region.clear();
            }
        };
        const Termination& termination = known.termination;
        const bool is_end_lost = last_calls_.is_end_lost(main.rank);
        const bool has_left_finalize =
            main.kind == StateKind::outside_mpi && last_calls_.entered_finalize(main.rank);
        if (!known.present) {
            become(StateKind::missing, "", false);
        } else if (termination.ending == Ending::finalized || has_left_finalize) {
            become(StateKind::finished, "", false);
        } else if (termination.ending == Ending::aborted) {
            become(StateKind::aborted, fmt::format("code {}", termination.code),
                   main.call == Call::Abort);
        } else if (main.kind == StateKind::aborted) {
            become(StateKind::aborted, main.note, true);
        } else if (termination.ending == Ending::exited && main.kind == StateKind::failed) {
            become(StateKind::failed,
                   fmt::format("{}; exit status {}", main.note, termination.code), true);
        } else if (termination.ending == Ending::exited) {
            become(StateKind::exited, fmt::format("status {}", termination.code), true);
        } else if (main.kind == StateKind::failed && !known.running && !is_end_lost) {
            become(StateKind::failed, main.note, true);
        } else if (is_end_lost || !main.call) {
            become(StateKind::unknown, is_end_lost ? "the end of its trace is lost" : "", false);
        } else {
            apply_blindness(known, state);
        }
    }

    /// A rank that records nothing may be in any call, unless it is still in a recorded one.
    void apply_blindness(const RankInfo& known, RankState& state) const {
        const bool is_unselected = !known.selected || job_.level == Level::regions;
        const bool is_gone = !known.running && has_running_rank_[known.host];
        for (ThreadState& thread : state.threads) {
            if (thread.kind != StateKind::blocked && thread.kind != StateKind::in_call &&
                (is_unselected || last_calls_.is_paused(thread.rank))) {
                thread.kind = is_unselected ? StateKind::unselected : StateKind::paused;
                thread.since_ns.reset();
                thread.needs.clear();
            }
            thread.note = is_gone ? "its process is gone" : thread.note;
        }
    }

    const index::Trace& trace_;
    const Job& job_;
    std::int64_t last_sign_ns_ = std::ranges::max(job_.ranks, {}, &RankInfo::last_ns).last_ns;
    const LastCalls& last_calls_;
    NeedFinder needs_;
    std::vector<bool> has_running_rank_;  // by host
};

}  // namespace

States find_states(const index::Trace& trace, const LastCalls& last_calls,
                   const PendingOperations& pending) {
    States states;
    StateFinder finder(trace, last_calls, pending, states.groups);
    for (std::int32_t rank = 0; rank < std::ssize(trace.job().ranks); ++rank) {
        states.ranks.push_back(finder.state_of(rank));
    }
    return states;
}

}  // namespace mpitap::diagnose
