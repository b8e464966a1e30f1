#include "core/analysis/regions/clock_readings.hpp"

#include "core/support/hash.hpp"

namespace mpitap::regions {
namespace {

std::int64_t reading(const std::map<std::uint64_t, std::int64_t>& clocks, std::uint64_t key) {
    const auto found = clocks.find(key);
    return found == clocks.end() ? 0 : found->second;
}

}  // namespace

void ClockReadings::begin_rank(const timeline::RankTimeline& rank) {
    const Window slice = rank.slice();
    rank_ = time_ns_ > 0 && time_ns_ >= slice.from_ns && time_ns_ < slice.to_ns ? &rank : nullptr;
    if (rank_ == nullptr) {
        return;
    }
    for (const timeline::ThreadState& thread : rank.state().threads) {
        mpi_ns_[pair_key(rank.rank(), thread.number)] = thread.mpi_ns;
        flush_ns_[pair_key(rank.rank(), thread.number)] = thread.flush_ns;
    }
    for (const timeline::CarriedCall& carried : rank.state().calls) {
        if (!carried.call.nested) {
            add(carried.call, 0);
        }
    }
    paused_ns_[rank.rank()] = rank.state().paused_by(time_ns_);
}

void ClockReadings::follow(const timeline::Step& step) {
    if (step.divides_time) {
        add(step.call, step.thread->busy_until_ns - step.thread->busy_from_ns);
    }
    if (step.call.call == Call::pause || step.call.call == Call::resume) {
        paused_ns_[rank_->rank()] = rank_->state().paused_by(time_ns_);
    }
}

void ClockReadings::add(const index::TimedCall& call, std::int64_t time_ns) {
    if (call.call == Call::flush || info(call.call).is_mpi()) {
        (call.call == Call::flush ? flush_ns_ : mpi_ns_)[pair_key(rank_->rank(), call.thread)] +=
            time_ns - call.inside_within({time_ns_, never});
    }
}

index::Clocks ClockReadings::of(std::int32_t rank, std::uint32_t thread) const {
    const std::uint64_t key = pair_key(rank, thread);
    return {reading(mpi_ns_, key), reading(flush_ns_, key), paused_ns(rank)};
}

std::int64_t ClockReadings::paused_ns(std::int32_t rank) const { return reading(paused_ns_, rank); }

}  // namespace mpitap::regions
