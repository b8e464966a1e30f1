#include "core/analysis/traffic/steps.hpp"

#include <algorithm>

#include "core/timeline/duration.hpp"

namespace mpitap::traffic {
namespace {

/// A barrier that is made only once is enough, and so are two other such collectives.
constexpr int signs_for_setup = 2;

ReductionSite& site_of(const matching::Operation& operation, std::vector<ReductionSite>& sites) {
    const auto place = std::find_if(sites.begin(), sites.end(), [&](const ReductionSite& site) {
        return site.site == operation.site && site.call == operation.call;
    });
    return place != sites.end() ? *place
                                : sites.emplace_back(ReductionSite{operation.site, operation.call});
}

}  // namespace

StepSplitter::StepSplitter(const Job& job, const Selection& selection, const Pattern& pattern)
    : job_(job), window_(selection.window), sites_(pattern.sites), ranks_(job.ranks.size()) {
    if (selection.region) {
        region_.emplace(job, *selection.region);
    }
    std::int32_t without_loop = 0;
    for (std::int32_t number = 0; number < std::ssize(ranks_); ++number) {
        const RankInfo& life = job.ranks[number];
        Rank& rank = ranks_[number];
        rank.loop = pattern.loops[number];
        rank.middle_ns = rank.loop.first_ns + (rank.loop.last_ns - rank.loop.first_ns) / 2;
        rank.result.rank = number;
        rank.result.steps = rank.loop.steps;
        if (life.present && life.selected) {
            without_loop += rank.loop.steps == 0 ? 1 : 0;
            const Phase first = rank.loop.steps > 0 ? Phase::before_loop : Phase::in_loop;
            rank.phase = selection.has_rank(number) ? first : Phase::ignored;
        }
    }
    global_size_ = std::ssize(ranks_) - (pattern.exchanges.empty() ? 0 : without_loop);
}

/// Calls of set-up and of the end are not made on both sides of the loop's middle.
bool StepSplitter::is_exchange(const Rank& rank, const matching::Operation& operation) const {
    const CallInfo& call = info(operation.call);
    const SiteUse& use = sites_[operation.site];
    return (call.is_point_to_point() || call.is_neighborhood()) && use.first_ns <= rank.middle_ns &&
           use.last_ns >= rank.middle_ns;
}

bool StepSplitter::is_global_reduction(const matching::Operation& operation) const {
    const Kind kind = info(operation.call).kind;
    return (kind == Kind::all_reduce || kind == Kind::reduce || kind == Kind::reduce_scatter) &&
           operation.comm != no_comm && job_.comms[operation.comm].members.size() >= global_size_;
}

void StepSplitter::feed(const matching::Step& step) {
    const Event& event = step.event;
    const Record& head = *event.head;
    Rank& rank = ranks_[event.rank];
    const bool pauses = head.call == Call::pause || head.call == Call::resume;
    if (rank.phase == Phase::ignored || rank.phase == Phase::after_loop || head.is(flags::nested) ||
        (rank.loop.steps > 0 && event.thread != rank.loop.thread && !pauses)) {
        return;
    }
    add_outside(rank, event);
    if (pauses) {
        rank.paused = head.call == Call::pause;
        rank.open_requests = 0;
        return;
    }
    const std::int64_t time_ns = timeline::cost_of(head, job_, window_).time_ns;
    const std::int64_t start = std::max(timeline::clipped(head.start, window_), rank.left_mpi_ns);
    rank.left_mpi_ns = start + time_ns;  // as if the polls of a run came first
    if (!info(head.call).is_mpi()) {
        return;
    }
    if (step.selected && rank.loop.steps > 0) {
        follow_loop(rank, step);
    }
    if (step.selected && rank.phase == Phase::in_loop) {
        add_call(rank, step, time_ns);
    }
    const auto exchanges_in = [&](matching::Operations operations) {
        return std::count_if(
            operations.begin(), operations.end(),
            [&](const matching::Operation* operation) { return is_exchange(rank, *operation); });
    };
    rank.open_requests = std::max<std::int64_t>(
        rank.open_requests + exchanges_in(step.posted) - exchanges_in(step.completed), 0);
}

void StepSplitter::add_outside(Rank& rank, const Event& event) {
    const bool in_region = !region_ || region_->is_inside(event.rank, rank.loop.thread);
    if (region_) {
        region_->feed(event);
    }
    const std::int64_t now = std::max(timeline::clipped(event->start, window_), rank.left_mpi_ns);
    if (rank.phase == Phase::in_loop && in_region && !rank.paused) {
        const auto part = rank.open_requests > 0 ? step_part::compute : step_part::remainder;
        rank.result.parts_ns[part] += now - rank.left_mpi_ns;
    }
    rank.left_mpi_ns = now;
}

/// The loop runs from the first exchange after the set-up to the first call that is new.
void StepSplitter::follow_loop(Rank& rank, const matching::Step& step) const {
    const Record& head = *step.event.head;
    const CallInfo& call = info(head.call);
    const Loop& loop = rank.loop;
    const SiteUse& use = sites_[head.site];
    if (head.start > loop.last_ns &&
        (use.first_ns > rank.middle_ns || call.kind == Kind::finalize)) {
        rank.phase = Phase::after_loop;
        return;
    }
    const bool past_first_step = rank.marker_sends > loop.sends_per_step;
    if (past_first_step) {
        return;
    }
    if (call.is_collective() && use.last_ns < rank.middle_ns) {
        const int sign = call.kind == Kind::barrier ? signs_for_setup : 1;
        rank.signs_of_setup += rank.marker_sends > 0 ? sign : 0;
        const bool first_was_setup = rank.signs_of_setup >= signs_for_setup;
        if (rank.marker_sends == 0 || first_was_setup) {
            rank.result = {rank.result.rank, loop.steps - (first_was_setup ? 1 : 0), {}, {}};
            rank.phase = Phase::before_loop;
        }
    }
    for (const matching::Operation* operation : step.posted) {
        const bool to_partner = operation->side == matching::Side::send
                                    ? operation->peer == loop.partner
                                    : operation->side == matching::Side::collective;
        rank.marker_sends += operation->site == loop.site && to_partner ? 1 : 0;
        rank.phase = is_exchange(rank, *operation) ? Phase::in_loop : rank.phase;
    }
}

void StepSplitter::add_call(Rank& rank, const matching::Step& step, std::int64_t time_ns) const {
    step_part::Part part = step_part::other_mpi;
    const matching::Operation* reduction = nullptr;
    // A call that both posts and completes is blocking, so it waits.
    for (const matching::Operations operations : {step.posted, step.polled, step.completed}) {
        for (const matching::Operation* operation : operations) {
            if (is_exchange(rank, *operation)) {
                const bool only_posts = step.polled.empty() && step.completed.empty();
                part = only_posts ? step_part::update : step_part::wait;
            } else if (is_global_reduction(*operation)) {
                reduction = operation;
            }
        }
    }
    if (reduction != nullptr) {
        for (const matching::Operation* operation : step.posted) {
            if (is_global_reduction(*operation)) {
                ReductionSite& site = site_of(*operation, rank.result.reductions);
                ++site.calls;
                site.bytes += std::max<std::int64_t>(operation->bytes, 0);
            }
        }
        if (part == step_part::other_mpi) {
            part = step_part::reductions;
            site_of(*reduction, rank.result.reductions).time_ns += time_ns;
        }
    }
    rank.result.parts_ns[part] += time_ns;
}

std::vector<RankSteps> StepSplitter::ranks() const {
    std::vector<RankSteps> results;
    for (const Rank& rank : ranks_) {
        if (rank.phase != Phase::ignored) {
            results.push_back(rank.result);
        }
    }
    return results;
}

}  // namespace mpitap::traffic
