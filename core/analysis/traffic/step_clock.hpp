// Divides one thread's time into the parts of a step.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <tuple>
#include <vector>

#include "core/timeline/rank_timeline.hpp"
#include "core/timeline/scope.hpp"

namespace mpitap::traffic {

namespace step_part {
enum Part : std::uint8_t { update, compute, wait, remainder, reductions, other_mpi, count };
}

/// The reductions of one site over communicators of one size.
struct ReductionSite {
    std::uint32_t site = no_site;
    Call call = Call::flush;
    std::int32_t ranks = 0;
    std::int64_t calls = 0;
    std::int64_t bytes = 0;
    std::int64_t time_ns = 0;    // of the calls that complete them too
    std::int64_t shared_ns = 0;  // and of those that count as the exchange's
};

struct StepTimes {
    std::array<std::int64_t, step_part::count> parts_ns{};
    std::vector<ReductionSite> reductions;

    /// The entry that is like this one, which is added if there is none.
    ReductionSite& entry_for(const ReductionSite& like);
    void add(const StepTimes& other, std::int64_t sign = 1);
    /// Reductions over fewer ranks become other calls.
    void keep_reductions_over(std::int32_t ranks);

    auto fields() { return std::tie(parts_ns, reductions); }
};

/// From the first time to the last.
struct Span {
    std::int64_t first_ns = never;
    std::int64_t last_ns = 0;

    void merge(const Span& other) {
        first_ns = std::min(first_ns, other.first_ns);
        last_ns = std::max(last_ns, other.last_ns);
    }
    [[nodiscard]] bool has(std::int64_t time_ns) const {
        return first_ns <= time_ns && time_ns <= last_ns;
    }
};

/// A site on all ranks.
struct SiteUse {
    Span called;     // within the window and the region
    Span under_way;  // its operations that could be part of an exchange

    auto fields() { return std::tie(called, under_way); }
};

inline bool could_be_exchange(const timeline::Operation& op) {
    return info(op.call).is_point_to_point() || info(op.call).is_neighborhood();
}

class StepClock {
public:
    /// Takes all that could be part of an exchange for such.
    StepClock(const Job& job, const timeline::Scope& scope) : job_(job), scope_(scope) {}
    /// Leaves out set-up and the end, whose sites are not called on both sides of the loop's
    /// middle.
    StepClock(const Job& job, const timeline::Scope& scope, std::span<const SiteUse> sites,
              std::int64_t middle_ns)
        : job_(job), scope_(scope), sites_(sites), middle_ns_(middle_ns) {}

    [[nodiscard]] bool is_exchange(const timeline::Operation& op) const {
        return could_be_exchange(op) && (sites_.empty() || sites_[op.site].called.has(middle_ns_));
    }

    /// At a slice's start, before it is told of the requests that are open there.
    void forget_requests() { open_requests_ = 0; }
    /// An operation that its thread posted opens (1) or ends (-1).
    void count(const timeline::Operation& op, std::int64_t change) {
        // A slice's end drops the leaked ones.
        const bool counts =
            op.request != no_request && !op.is(matching::Link::leaked) && is_exchange(op);
        open_requests_ += counts ? change : 0;
    }

    void add_outside(const timeline::Between& between) {
        if (between.state == timeline::Between::State::computing &&
            scope_.has_region(between.region)) [[likely]] {
            times.parts_ns[open_requests_ > 0 ? step_part::compute : step_part::remainder] +=
                scope_.window().clip({between.from_ns, between.to_ns}).length_ns();
        }
    }
    /// In the slice where the window ends: from the thread's last call to there.
    void add_rest(const timeline::RankTimeline& rank, const index::NextCall& next);

    /// A selected MPI call that divides its thread's time.
    void add_call(const timeline::Step& step) {
        const std::int64_t time_ns =
            scope_.window()
                .clip({step.thread->busy_from_ns, step.thread->busy_until_ns})
                .length_ns();
        // A call that both posts and completes is blocking, so it waits.
        const bool waits = !step.completed.empty();
        const timeline::Operations operations = waits ? step.completed : step.posted;
        if (!operations.empty() &&
            std::all_of(operations.begin(), operations.end(),
                        [&](const timeline::Operation* op) { return is_exchange(*op); })) {
            times.parts_ns[waits ? step_part::wait : step_part::update] += time_ns;
        } else {
            add_other_call(step, time_ns);
        }
    }

    StepTimes times;

private:
    void add_other_call(const timeline::Step& step, std::int64_t time_ns);

    const Job& job_;
    const timeline::Scope& scope_;
    std::span<const SiteUse> sites_;
    std::int64_t middle_ns_ = 0;
    std::int64_t open_requests_ = 0;  // of exchanges
};

}  // namespace mpitap::traffic
