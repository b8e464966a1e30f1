#include "merge/viewer/overview.hpp"

#include <algorithm>
#include <cmath>

#include "core/tables/job_state.hpp"

namespace mpitap::viewer {
namespace {

constexpr std::uint32_t most_bins = 16384;
constexpr std::uint32_t most_bins_in_all_lanes = 1U << 19;
constexpr std::uint32_t most_columns = 512;
constexpr std::uint32_t most_cells = 8192;
constexpr std::size_t most_long_regions = 20'000;

double per_nanosecond(std::uint32_t pieces, Window window) {
    return pieces / static_cast<double>(window.to_ns - window.from_ns);
}

std::int64_t length_of(const RegionMark& region) {
    return region.instance.end_ns - region.instance.begin_ns;
}

}  // namespace

Bins::Bins(const Axes& axes)
    : window_(axes.window),
      lanes_(axes.lanes.size()),
      count_(std::min(most_bins, most_bins_in_all_lanes / lanes_)),
      per_ns_(per_nanosecond(count_, window_)),
      shares_(std::size_t{count_} * lanes_ * category_count) {}

void Bins::add(const Span& span) {
    if (span.busy_ns <= 0 || span.to_ns <= span.from_ns) {
        return;
    }
    const auto position = [&](std::int64_t time) {
        return static_cast<double>(std::clamp(time, window_.from_ns, window_.to_ns) -
                                   window_.from_ns) *
               per_ns_;
    };
    const std::int64_t length = span.to_ns - span.from_ns;
    const double density = span.busy_ns >= length
                               ? 1
                               : static_cast<double>(span.busy_ns) / static_cast<double>(length);
    const double to = position(span.to_ns);
    double from = position(span.from_ns);
    for (auto bin = static_cast<std::uint32_t>(from); from < to && bin < count_; from = ++bin) {
        shares_[(std::size_t{bin} * lanes_ + span.lane) * category_count +
                static_cast<std::size_t>(span.category)] +=
            static_cast<float>((std::min<double>(to, bin + 1) - from) * density);
    }
}

Cells::Cells(const Axes& axes)
    : from_ns_(axes.window.from_ns),
      lanes_(axes.lanes.size()),
      columns_(std::clamp(most_cells / lanes_, 2U, most_columns)),
      per_ns_(per_nanosecond(columns_, axes.window)) {}

CallOverview::CallOverview(const Axes& axes)
    : CallFeed(axes),
      bins_(axes),
      cells_(axes),
      longest_ns_(cells_.size()),
      longest_(cells_.size()),
      longest_by_site_(axes.job.sites.size()) {}

void CallOverview::on_batch(std::span<const Event> events) {
    for (const Event& event : events) {
        const std::optional<Span> span = feed(event);
        if (!span) {
            const bool counts = axes_.lanes.has(event.rank) && axes_.window.overlaps(*event.head);
            records_ += counts && !event->is(flags::outside_region) ? 1 : 0;
            continue;
        }
        records_ += event.records().size();
        bins_.add(*span);
        const Kind kind = info(event->call).kind;
        if (kind == Kind::init) {
            first_init_ns_ = std::min(first_init_ns_, event->end);
        } else if (kind == Kind::finalize) {
            last_finalize_ns_ = std::max(last_finalize_ns_, event->start);
        }
        // Init and finalize are long, but no news.
        const std::int64_t weight = !event->returned()                             ? never
                                    : kind == Kind::init || kind == Kind::finalize ? 0
                                                                                   : span->busy_ns;
        if (Longest& at_site = longest_by_site_[event->site]; weight > at_site.busy_ns) {
            at_site = {weight, event->start, event.rank};
        }
        if (const std::size_t cell = cells_.of(*span); weight > longest_ns_[cell]) {
            longest_ns_[cell] = weight;
            longest_[cell].assign(*span, event);
        }
    }
}

void CallOverview::add_region(const RegionMark& region) {
    const auto longer = [](const RegionMark& one, const RegionMark& other) {
        return length_of(one) > length_of(other);
    };
    const bool is_full = regions_.size() == most_long_regions;
    if (length_of(region) < (axes_.window.to_ns - axes_.window.from_ns) / bins_.count() ||
        (is_full && !longer(region, regions_.front()))) {
        return;
    }
    if (is_full) {
        std::pop_heap(regions_.begin(), regions_.end(), longer);
        regions_.pop_back();
    }
    regions_.push_back(region);
    std::push_heap(regions_.begin(), regions_.end(), longer);
}

Window CallOverview::working_time() const {
    const bool finished = job_ending(axes_.job).state == JobState::finished;
    const Window work{first_init_ns_ == never ? axes_.window.from_ns : first_init_ns_,
                      finished && last_finalize_ns_ > 0 ? last_finalize_ns_ : axes_.window.to_ns};
    return work.from_ns < work.to_ns ? work : axes_.window;
}

void CallOverview::point_at_longest_call(Finding& finding) const {
    Longest best;
    for (std::size_t site = 0; site < longest_by_site_.size(); ++site) {
        const bool fits = finding.site.empty() || axes_.job.sites[site].location == finding.site;
        if (fits && longest_by_site_[site].busy_ns > best.busy_ns) {
            best = longest_by_site_[site];
        }
    }
    if (best.busy_ns >= 0) {
        finding.moment_ns = best.start_ns;
        finding.rank = finding.rank.value_or(best.rank);
    }
}

Marks CallOverview::outliers() const {
    Marks marks;
    std::copy_if(longest_.begin(), longest_.end(), std::back_inserter(marks.calls),
                 [](const CallMark& call) { return !call.records.empty(); });
    marks.regions = regions_;
    return marks;
}

void WaitOverview::on_completion(matching::Operations operations) {
    for (const WaitMark& wait : waits_in(operations, axes_)) {
        if (wait.span.busy_ns > 0) {
            bins_.add(wait.span);
            WaitMark& longest = longest_[cells_.of(wait.span)];
            if (wait.span.busy_ns > longest.span.busy_ns) {
                longest = wait;
            }
        }
    }
}

std::vector<WaitMark> WaitOverview::outliers() const {
    std::vector<WaitMark> marks;
    std::copy_if(longest_.begin(), longest_.end(), std::back_inserter(marks),
                 [](const WaitMark& wait) { return wait.span.busy_ns > 0; });
    return marks;
}

std::string packed_shares(const Axes& axes, const Bins& calls, const Bins& waits) {
    std::string bytes;
    bytes.reserve(std::size_t{axes.lanes.size()} * calls.count() * category_count);
    for (std::uint32_t lane = 0; lane < axes.lanes.size(); ++lane) {
        const float scale = 255.0F / static_cast<float>(axes.lanes.all()[lane].threads);
        for (std::uint32_t bin = 0; bin < calls.count(); ++bin) {
            float waiting = 0;  // its category comes after those that it is taken from
            for (std::size_t category = 0; category < category_count; ++category) {
                waiting += waits.share(bin, lane, category);
                const float share =
                    static_cast<Category>(category) == Category::waiting
                        ? waiting
                        : calls.share(bin, lane, category) - waits.share(bin, lane, category);
                bytes += static_cast<char>(std::clamp(std::lround(share * scale), 0L, 255L));
            }
        }
    }
    return bytes;
}

}  // namespace mpitap::viewer
