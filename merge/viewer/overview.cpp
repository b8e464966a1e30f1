#include "merge/viewer/overview.hpp"

#include <algorithm>

#include "core/tables/job_state.hpp"

namespace mpitap::viewer {
namespace {

constexpr std::int64_t most_bins = 16384;
constexpr std::int64_t most_bins_in_all_lanes = 1U << 19;
constexpr std::uint32_t most_columns = 512;
constexpr std::uint32_t most_cells = 8192;

/// A short window gets a screen's width of them, and is quick to draw.
std::uint32_t bins_for(const Axes& axes) {
    constexpr std::int64_t screen = 1024;
    constexpr std::int64_t finest_ns = 2000;
    const std::int64_t length_ns = axes.window.length_ns();
    return std::min({most_bins, most_bins_in_all_lanes / axes.lanes.size(), length_ns,
                     std::max(screen, length_ns / finest_ns)});
}

}  // namespace

void OverviewSums::merge(const OverviewSums& other) {
    occupancy.add(other.occupancy);
    for (std::size_t site = 0; site < by_site.size(); ++site) {
        if (other.by_site[site].beats(by_site[site])) {
            by_site[site] = other.by_site[site];
        }
    }
    for (std::size_t cell = 0; cell < by_cell.size(); ++cell) {
        if (other.by_cell[cell].beats(by_cell[cell])) {
            by_cell[cell] = other.by_cell[cell];
            calls[cell] = other.calls[cell];
        }
    }
    regions.merge(other.regions);
    records += other.records;
    first_init_ns = std::min(first_init_ns, other.first_init_ns);
    last_finalize_ns = std::max(last_finalize_ns, other.last_finalize_ns);
}

Overview::Overview(const Axes& axes)
    : axes_(axes),
      bins_(bins_for(axes)),
      columns_(std::clamp(most_cells / axes.lanes.size(), 2U, most_columns)),
      columns_per_ns_(static_cast<double>(columns_) / static_cast<double>(axes.window.length_ns())),
      blanks_(axes, [this](const BlankMark& blank) {
          sums_.occupancy.add_unrecorded(axes_.lanes.of(blank.rank, blank.thread), blank.window);
      }) {
    sums_.occupancy = {axes.window, bins_, axes.lanes.size()};
    sums_.by_site.resize(axes.job.sites.size());
    sums_.by_cell.resize(columns_ * axes.lanes.size());
    sums_.calls.resize(sums_.by_cell.size());
}

std::unique_ptr<analysis::Analysis> Overview::clone() {
    auto clone = std::make_unique<Overview>(axes_);
    clone->original_ = this;
    return clone;
}

TaskResult Overview::end_slice() {
    auto own = std::make_shared<timeline::Occupancy>(axes_.window, bins_, axes_.lanes.size());
    std::swap(*own, sums_.occupancy);
    return {"", [own, original = original_] { original->sums_.occupancy.add(*own); }};
}

void Overview::begin_rank(const timeline::RankTimeline& rank) {
    rank_ = axes_.lanes.has(rank.rank()) ? rank.rank() : absent;
    blanks_.begin(rank);
}

void Overview::end_rank(const timeline::RankTimeline& /*rank*/, std::span<const index::NextCall>) {
    if (rank_ != absent) {
        blanks_.end();
    }
}

void Overview::finish(const analysis::MatchCounts& /*counts*/) { blanks_.visit_absent_ranks(); }

inline void Overview::add_call(const timeline::Step& step) {
    const timeline::TimedCall& call = step.call;
    const std::uint32_t lane = axes_.lanes.of(rank_, call.thread);
    OverviewSums::Longest longest{call.nested ? 0 : call.inside_ns, call.start, rank_, call.thread};
    if (info(call.call).starts_or_ends()) [[unlikely]] {
        longest.weight = 0;  // they are long, but no news
        if (info(call.call).kind == Kind::finalize) {
            sums_.last_finalize_ns = std::max(sums_.last_finalize_ns, call.start);
        } else if (call.returned) {
            sums_.first_init_ns = std::min(sums_.first_init_ns, call.end);
        }
    }
    if (call.returned) [[likely]] {
        sums_.occupancy.add(lane, call, timeline::awaited_in(step));
    } else {
        longest.weight = never;
        timeline::TimedCall drawn = call;
        drawn.end = std::max(call.end, axes_.window.to_ns);
        drawn.inside_ns = drawn.end - drawn.start;
        sums_.occupancy.add(lane, drawn, {});
    }
    if (longest.beats(sums_.by_site[call.site])) {
        sums_.by_site[call.site] = longest;
    }
    const auto column = static_cast<std::int64_t>(
        static_cast<double>(std::max<std::int64_t>(call.start - axes_.window.from_ns, 0)) *
        columns_per_ns_);
    const std::size_t cell = lane * columns_ + std::min(column, columns_ - 1);
    if (longest.beats(sums_.by_cell[cell]) && longest.weight > 0) {
        sums_.by_cell[cell] = longest;
        sums_.calls[cell].assign(step);
    }
}

void Overview::on_step(const timeline::Step& step) {
    if (rank_ == absent) {
        return;
    }
    sums_.records += step.selected ? step.event.records().size() : 0;
    if (!is_drawn(step.call.call)) [[unlikely]] {
        blanks_.follow(step);
    } else if (step.selected) {
        add_call(step);
    }
}

void Overview::on_region(const timeline::RegionInstance& instance) {
    const Window time{instance.open.begin_ns, instance.end_ns};
    if (rank_ != absent && axes_.window.overlaps(time) &&
        time.length_ns() >= axes_.window.length_ns() / bins_) {
        sums_.regions.add(mark_of(instance, axes_.lanes.of(rank_, instance.thread.number)));
    }
}

std::string Overview::shares() const {
    using timeline::category_count;
    std::string bytes(std::size_t{axes_.lanes.size()} * bins_ * category_count, '\0');
    const double bin_ns = static_cast<double>(axes_.window.length_ns()) / bins_;
    for (std::uint32_t bin = 0; bin < bins_; ++bin) {
        for (std::uint32_t lane = 0; lane < axes_.lanes.size(); ++lane) {
            const timeline::Occupancy::Bin times = sums_.occupancy.at(bin, lane);
            for (std::size_t category = 0; category < category_count; ++category) {
                if (times.time_ns[category] != 0) {
                    bytes[(std::size_t{lane} * bins_ + bin) * category_count + category] =
                        static_cast<char>(
                            times.share(category, bin_ns * axes_.lanes.all()[lane].threads));
                }
            }
        }
    }
    return bytes;
}

Window Overview::working_time() const {
    const bool has_end =
        job_ending(axes_.job).state == JobState::finished && sums_.last_finalize_ns > 0;
    const Window work{sums_.first_init_ns == never ? axes_.window.from_ns : sums_.first_init_ns,
                      has_end ? sums_.last_finalize_ns : axes_.window.to_ns};
    return work.from_ns < work.to_ns ? work : axes_.window;
}

void Overview::point_at_longest_call(Finding& finding) const {
    OverviewSums::Longest best;
    for (std::size_t site = 0; site < sums_.by_site.size(); ++site) {
        const bool fits = finding.site.empty() || axes_.job.sites[site].location == finding.site;
        if (fits && sums_.by_site[site].beats(best)) {
            best = sums_.by_site[site];
        }
    }
    if (best.weight >= 0) {
        finding.moment_ns = best.start_ns;
        finding.rank = finding.rank.value_or(best.rank);
    }
}

Marks Overview::outliers() const {
    Marks marks;
    std::copy_if(sums_.calls.begin(), sums_.calls.end(), std::back_inserter(marks.calls),
                 [](const CallMark& call) { return !call.records.empty(); });
    marks.regions = sums_.regions.sorted();
    return marks;
}

}  // namespace mpitap::viewer
