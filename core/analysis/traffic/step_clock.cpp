#include "core/analysis/traffic/step_clock.hpp"

#include <algorithm>

namespace mpitap::traffic {
namespace {

bool is_reduction(const timeline::Operation& op) {
    const Kind kind = info(op.call).kind;
    return (kind == Kind::all_reduce || kind == Kind::reduce || kind == Kind::reduce_scatter) &&
           op.comm != no_comm;
}

}  // namespace

ReductionSite& StepTimes::entry_for(const ReductionSite& like) {
    for (ReductionSite& entry : reductions) {
        if (entry.site == like.site && entry.call == like.call && entry.ranks == like.ranks) {
            return entry;
        }
    }
    return reductions.emplace_back(ReductionSite{like.site, like.call, like.ranks});
}

void StepTimes::add(const StepTimes& other, std::int64_t sign) {
    for (std::size_t part = 0; part < step_part::count; ++part) {
        parts_ns[part] += sign * other.parts_ns[part];
    }
    for (const ReductionSite& more : other.reductions) {
        ReductionSite& entry = entry_for(more);
        entry.calls += sign * more.calls;
        entry.bytes += sign * more.bytes;
        entry.time_ns += sign * more.time_ns;
        entry.shared_ns += sign * more.shared_ns;
    }
}

void StepTimes::keep_reductions_over(std::int32_t ranks) {
    for (const ReductionSite& entry : reductions) {
        const std::int64_t moved_ns = entry.ranks < ranks ? entry.time_ns : 0;
        parts_ns[step_part::reductions] -= moved_ns;
        parts_ns[step_part::other_mpi] += moved_ns;
    }
    std::erase_if(reductions, [&](const ReductionSite& entry) {
        return entry.ranks < ranks || (entry.calls == 0 && entry.time_ns == 0);
    });
}

void StepClock::add_rest(const timeline::RankTimeline& rank, const index::NextCall& next) {
    const std::vector<timeline::ThreadState>& threads = rank.state().threads;
    const auto thread = std::partition_point(
        threads.begin(), threads.end(),
        [&](const timeline::ThreadState& one) { return one.number < next.thread; });
    if (thread != threads.end() && thread->number == next.thread) {
        add_outside(rank.since_last(*thread, next.start_ns));
    }
}

void StepClock::add_other_call(const timeline::Step& step, std::int64_t time_ns) {
    const auto like = [&](const timeline::Operation& op) {
        return ReductionSite{op.site, op.call, job_.comms[op.comm].members.size()};
    };
    for (const timeline::Operation* op : step.posted) {
        if (is_reduction(*op)) {
            ReductionSite& entry = times.entry_for(like(*op));
            ++entry.calls;
            entry.bytes += std::max<std::int64_t>(op->bytes(), 0);
        }
    }
    const bool only_posts = step.polled.empty() && step.completed.empty();
    // Failed probes are for no message in particular.
    const bool probes = !step.polled.empty() && step.polled.front()->request == no_request;
    bool exchanges = false;
    ReductionSite widest;
    for (const timeline::Operations operations : {step.posted, step.polled, step.completed}) {
        for (const timeline::Operation* op : operations) {
            exchanges = exchanges || (!probes && is_exchange(*op));
            if (is_reduction(*op) && like(*op).ranks >= widest.ranks) {
                widest = like(*op);
            }
        }
    }
    step_part::Part part = widest.ranks > 0 ? step_part::reductions : step_part::other_mpi;
    if (exchanges) {
        part = only_posts ? step_part::update : step_part::wait;
    }
    if (widest.ranks > 0) {
        ReductionSite& entry = times.entry_for(widest);
        (exchanges ? entry.shared_ns : entry.time_ns) += time_ns;
    }
    times.parts_ns[part] += time_ns;
}

}  // namespace mpitap::traffic
