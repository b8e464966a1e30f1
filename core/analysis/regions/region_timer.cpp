#include "core/analysis/regions/region_timer.hpp"

#include <algorithm>

namespace mpitap::regions {

RegionTimer::RegionTimer(const index::Trace& trace, const timeline::Scope& scope)
    : trace_(trace), scope_(scope), window_(scope.window()) {
    sums_.ranks.resize(trace.job().ranks.size());
    sums_.at_from = ClockReadings(window_.from_ns);
    sums_.at_to = ClockReadings(window_.to_ns);
}

void RegionTimer::begin_rank(const timeline::RankTimeline& rank) {
    rank_ = rank.rank();
    sums_.at_from.begin_rank(rank);
    sums_.at_to.begin_rank(rank);
}

void RegionTimer::on_step(const timeline::Step& step) {
    sums_.at_from.on_step(step);
    sums_.at_to.on_step(step);
    sums_.ignored.on_step(step, window_);
}

void RegionTimer::add_time(Tally& tally, std::int32_t rank, std::uint32_t thread,
                           std::int64_t time_ns) const {
    tally.cycles.add(time_ns);
    if (trace_.job().ranks[rank].threads > 1) {
        tally.thread_ns[thread] += time_ns;
    }
}

void RegionTimer::on_region(const timeline::RegionInstance& instance) {
    const index::OpenRegion& open = instance.open;
    const Window whole{open.begin_ns, instance.end_ns};
    if (!scope_.has_region(open.region) || !window_.overlaps(whole)) {
        return;
    }
    Tally& tally = sums_.ranks[rank_][open.region];
    double share = 1;
    if (const std::int64_t span_ns = window_.clip(whole).length_ns(); span_ns < whole.length_ns()) {
        share = static_cast<double>(span_ns) / static_cast<double>(whole.length_ns());
        sums_.cut.push_back(
            {rank_, instance.thread.number, open.region, whole, open.at_begin, instance.at_end});
    } else {
        add_time(tally, rank_, instance.thread.number, instance.time_ns);
        tally.mpi_ns += instance.mpi_ns;
        tally.paused_ns += instance.at_end.paused_ns - open.at_begin.paused_ns;
    }
    for (const index::NamedValue& value : open.values) {
        if (!value.is_parameter) {
            tally.counters[value.name].add(value.value * share);
        }
    }
}

void RegionTimer::finish(const analysis::MatchCounts& /*counts*/) {
    for (const CutInstance& cut : sums_.cut) {
        const index::Clocks from = cut.whole.from_ns < window_.from_ns
                                       ? sums_.at_from.of(cut.rank, cut.thread)
                                       : cut.at_begin;
        const index::Clocks to =
            cut.whole.to_ns > window_.to_ns ? sums_.at_to.of(cut.rank, cut.thread) : cut.at_end;
        const auto within = [&](std::int64_t index::Clocks::*clock) {
            const Window ran{cut.at_begin.*clock, cut.at_end.*clock};
            return std::max<std::int64_t>(ran.clip({from.*clock, to.*clock}).length_ns(), 0);
        };
        const std::int64_t paused_ns = within(&index::Clocks::paused_ns);
        const std::int64_t time_ns = std::max<std::int64_t>(
            window_.clip(cut.whole).length_ns() - paused_ns - within(&index::Clocks::flush_ns), 0);
        Tally& tally = sums_.ranks[cut.rank][cut.region];
        add_time(tally, cut.rank, cut.thread, time_ns);
        tally.mpi_ns += std::min(within(&index::Clocks::mpi_ns), time_ns);
        tally.paused_ns += paused_ns;
    }
}

std::int64_t RegionTimer::recorded_ns(std::int32_t rank) const {
    const RankInfo& life = trace_.job().ranks[rank];
    const auto paused_by = [&](std::int64_t time_ns, const ClockReadings& readings) {
        return time_ns >= life.last_ns ? trace_.outline().ranks[rank].paused_ns
                                       : readings.paused_ns(rank);
    };
    return window_.clip({life.first_ns, life.last_ns}).length_ns() -
           (paused_by(window_.to_ns, sums_.at_to) - paused_by(window_.from_ns, sums_.at_from));
}

}  // namespace mpitap::regions
