// The part of RankTimeline that follows regions, counters and pauses.
#include <algorithm>
#include <cmath>

#include "core/model/limits.hpp"
#include "core/timeline/rank_timeline.hpp"

namespace mpitap::timeline {
namespace {

void add_value(const Record& head, std::vector<index::NamedValue>& values) {
    const index::NamedValue given{head.tag, head.call == Call::parameter, head.amount()};
    const auto before = [](const index::NamedValue& a, const index::NamedValue& b) {
        return std::pair(a.name, a.is_parameter) < std::pair(b.name, b.is_parameter);
    };
    const auto place = std::lower_bound(values.begin(), values.end(), given, before);
    const bool is_new = place == values.end() || before(given, *place);
    const double value = is_new || given.is_parameter ? given.value : place->value + given.value;
    if (std::isfinite(value)) {
        (is_new ? values.insert(place, given) : place)->value = value;
    }
}

}  // namespace

void RankTimeline::close_region(ThreadState& thread, std::int64_t end_ns, bool ended) {
    const index::OpenRegion& open = thread.regions.back();
    end_ns = std::max(end_ns, open.begin_ns);
    RegionInstance instance{
        thread, open, end_ns, ended, {thread.mpi_ns, thread.flush_ns, state_.paused_by(end_ns)}};
    const auto since = [&](std::int64_t index::Clocks::*clock) {
        return std::max<std::int64_t>(instance.at_end.*clock - open.at_begin.*clock, 0);
    };
    instance.time_ns = std::max(
        std::max<std::int64_t>(end_ns - open.begin_ns - since(&index::Clocks::paused_ns), 0) -
            since(&index::Clocks::flush_ns),
        open.children_ns);
    instance.mpi_ns = std::min(since(&index::Clocks::mpi_ns), instance.time_ns);
    endings_.region(instance);
    thread.regions.pop_back();
    if (!thread.regions.empty()) {
        std::int64_t& children_ns = thread.regions.back().children_ns;
        children_ns += std::min(instance.time_ns, limits::latest_ns - children_ns);
    }
}

void RankTimeline::change_regions(ThreadState& thread) {
    if (changes_.empty()) {
        return;
    }
    const index::RegionChange& change = changes_.front();
    changes_ = changes_.subspan(1);
    const std::int64_t now = step_.call.start;
    for (unsigned left = change.closed; left > 0 && !thread.regions.empty(); --left) {
        const bool ended = left == 1 && change.ends_last;
        const bool unseen = !ended && thread.regions.size() <= change.unseen;
        close_region(thread, unseen ? std::min(now, change.unseen_ns) : now, ended);
    }
    if (change.opened != no_region && regions_[change.opened].parent == thread.region()) {
        thread.regions.push_back(
            {change.opened, now, {thread.mpi_ns, thread.flush_ns, state_.paused_by(now)}, 0, {}});
        step_.call.region = change.opened;
    }
}

void RankTimeline::follow_tracer(const Event& event, ThreadState& thread) {
    if (index::changes_regions(*event.head)) {
        change_regions(thread);
    } else if (event->is_annotation() && !thread.regions.empty()) {
        add_value(*event.head, thread.regions.back().values);
    } else if (event->call == Call::pause && !state_.is_paused()) {
        state_.paused_since_ns = event->start;
        ++state_.pause_edges;
    } else if (event->call == Call::resume) {
        state_.pause_edges += state_.is_paused() ? 1 : 0;
        state_.paused_ns = state_.paused_by(event->start);
        state_.paused_since_ns = never;
        follow_requests(event, 0);
    }
}

}  // namespace mpitap::timeline
