#include "merge/engine/job_times.hpp"

#include <algorithm>

#include "merge/clocks/align.hpp"

namespace mpitap::engine {
namespace {

void note_bad_blocks(const RankSurvey& survey, RankInfo& rank, MergeWork& work, RankPlan& plan) {
    for (const Gap& gap : survey.bad_blocks) {
        rank.events -= *gap.events;
        work.job.events -= *gap.events;
        // The worker that surveyed the rank has it already.
        if (std::none_of(plan.gaps.begin(), plan.gaps.end(), [&](const Gap& known) {
                return known.thread == gap.thread && known.from_ns == gap.from_ns &&
                       known.to_ns == gap.to_ns && known.events == gap.events;
            })) {
            plan.gaps.push_back(gap);
        }
    }
}

/// A job that hangs goes on without any sign of life.
void extend_to_last_seen(Job& job) {
    for (const RankInfo& rank : job.ranks) {
        if (rank.present && rank.termination.ending == Ending::unknown && !rank.end_lost) {
            job.duration_ns = std::max(job.duration_ns, seen_until(job, rank).value_or(0));
        }
    }
}

}  // namespace

void JobTimes::apply_clocks(MergeWork& work) const {
    Job& job = work.job;
    Plan& plan = work.plan;
    job.hosts = clocks->hosts();
    job.start_wall_ns =
        std::clamp<std::int64_t>(clocks->start_wall_ns(), 0, clocks::Conversion::latest_ns);
    plan.conversions.clear();
    for (std::uint32_t host = 0; host < job.hosts.size(); ++host) {
        plan.conversions.push_back(clocks->conversion(host));
    }
    job.duration_ns = 0;
    for (std::size_t number = 0; number < job.ranks.size(); ++number) {
        RankInfo& rank = job.ranks[number];
        if (!rank.present) {
            continue;
        }
        const clocks::Conversion& convert = plan.conversions[rank.host];
        rank.first_ns = rank.last_ns = convert(last_ticks[number]);
        job.duration_ns = std::max(job.duration_ns, rank.last_ns);
        for (const Stream& stream : plan.ranks[number].streams) {
            if (!stream.blocks.empty()) {
                rank.first_ns = std::min(rank.first_ns, convert(stream.blocks.front().first_ticks));
            }
        }
        rank.gaps = plan.ranks[number].gaps;
        for (Gap& gap : rank.gaps) {
            gap.from_ns = convert(gap.from_ns);
            gap.to_ns = gap.to_ns == never ? never : convert(gap.to_ns);
        }
        std::stable_sort(rank.gaps.begin(), rank.gaps.end(), [](const Gap& one, const Gap& other) {
            return one.from_ns < other.from_ns;
        });
    }
}

void JobTimes::settle(MergeWork& work, std::span<const RankSurvey> surveys,
                      const ObserveJob& observe) {
    Job& job = work.job;
    for (std::size_t rank = 0; rank < surveys.size(); ++rank) {
        last_ticks[rank] = std::max(last_ticks[rank], surveys[rank].latest_ticks);
        note_bad_blocks(surveys[rank], job.ranks[rank], work, work.plan.ranks[rank]);
    }
    apply_clocks(work);
    clocks::align(
        *clocks, job,
        [&](unsigned shift, const auto& visit) {
            apply_clocks(work);
            observe(shift, visit);
        },
        scratch_file);
    apply_clocks(work);
    for (std::string& trouble : clocks->troubles()) {
        job.troubles.push_back(std::move(trouble));
    }

    const auto no_earlier_than_end = [&](std::int64_t wall_ns) {
        return std::max(clocks->from_wall(wall_ns), job.duration_ns);
    };
    if (note) {
        job.launch = {note->command, note->exit_status, std::nullopt};
        if (note->end_wall_ns) {
            job.launch->end_ns = no_earlier_than_end(*note->end_wall_ns);
        }
    }
    // A kept file should not depend on when it was made, unless its job was seen to be running.
    if (std::any_of(job.ranks.begin(), job.ranks.end(), [&](const RankInfo& rank) {
            return rank.running || (rank.maybe_running && !is_kept);
        })) {
        job.observed_ns = no_earlier_than_end(read_wall_ns);
    }
    extend_to_last_seen(job);
}

}  // namespace mpitap::engine
