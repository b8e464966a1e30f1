#include "core/analysis/regions/region_timer.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/timeline/duration.hpp"

namespace mpitap::regions {

RegionTimer::RegionTimer(const Job& job, const Selection& selection,
                         timeline::MisnamedEnds misnamed)
    : job_(job),
      selection_(selection),
      stacks_(job, std::move(misnamed)),
      threads_(job.ranks.size()),
      pauses_(job.ranks.size()) {}

void RegionTimer::run(const Trace& trace, const Visitor& visit) {
    const auto is_lost = [](const std::string& name) { return name == lost_name_text; };
    const auto is_intact = [](const RankInfo& rank) { return rank.troubles.empty(); };
    if (std::all_of(job_.names.begin(), job_.names.end(), is_lost) &&
        std::all_of(job_.ranks.begin(), job_.ranks.end(), is_intact)) {
        return;
    }
    std::vector<bool> wanted(job_.ranks.size());
    for (std::int32_t rank = 0; rank < std::ssize(wanted); ++rank) {
        wanted[rank] = selection_.has_rank(rank);
    }
    // All of it: a region that the window cuts has not been left open.
    trace.read({}, [&](std::span<const Event> events) {
        for (const Event& event : events) {
            if (wanted[event.rank]) {
                feed(event, visit);
            }
        }
    });
    for (std::int32_t rank = 0; rank < std::ssize(wanted); ++rank) {
        threads_.each_of(rank, [&](std::uint32_t number, const Thread& thread) {
            for (timeline::RegionInstance instance : stacks_.close_all(rank, number)) {
                instance.end_ns = std::max(instance.end_ns, thread.busy_until);
                close(rank, number, instance, visit);
            }
        });
    }
}

void RegionTimer::feed(const Event& event, const Visitor& visit) {
    Thread& thread = threads_(event.rank, event.thread);
    const Kind kind = info(event->call).kind;
    if (kind >= Kind::init || kind == Kind::flush) {
        if (thread.depth > 0 && !event->is(flags::nested)) {
            std::int64_t& sum = kind == Kind::flush ? thread.now.flush_ns : thread.now.mpi_ns;
            sum += timeline::cost_of(*event.head, job_, selection_.window).time_ns;
            thread.busy_until = timeline::known_end(*event.head, job_);
        }
    } else if (kind == Kind::pause || kind == Kind::resume) {
        const std::int64_t since = kind == Kind::pause ? event->start : never;
        pauses_[event.rank] = {paused_by(event.rank, event->start), since};
    } else if (kind == Kind::counter || kind == Kind::parameter) {
        add_value(event, thread);
    } else {
        follow_nesting(event, thread, visit);
    }
}

std::int64_t RegionTimer::paused_by(std::int32_t rank, std::int64_t time_ns) const {
    const Pauses& pauses = pauses_[rank];
    if (pauses.since >= time_ns) {
        return pauses.past_ns;
    }
    return pauses.past_ns + timeline::clipped(time_ns, selection_.window) -
           timeline::clipped(pauses.since, selection_.window);
}

void RegionTimer::follow_nesting(const Event& event, Thread& thread, const Visitor& visit) {
    for (const timeline::RegionInstance& instance : stacks_.feed(event)) {
        close(event.rank, event.thread, instance, visit);
    }
    if (stacks_.depth(stacks_.current(event.rank, event.thread)) == thread.depth) {
        return;
    }
    if (thread.depth == thread.frames.size()) {
        thread.frames.emplace_back();
    }
    thread.now.paused_ns = paused_by(event.rank, event->start);
    Frame& frame = thread.frames[thread.depth++];
    frame.selected = !event->is(flags::outside_region);
    frame.at_begin = thread.now;
    frame.children_ns = 0;
    frame.values.clear();
}

void RegionTimer::close(std::int32_t rank, std::uint32_t number, timeline::RegionInstance instance,
                        const Visitor& visit) {
    Thread& thread = threads_(rank, number);
    Frame& frame = thread.frames[--thread.depth];
    const Window window = selection_.window;
    if (!frame.selected || instance.begin_ns > window.to_ns || instance.end_ns < window.from_ns) {
        return;
    }
    const std::int64_t paused_ns = paused_by(rank, instance.end_ns) - frame.at_begin.paused_ns;
    const std::int64_t flush_ns = thread.now.flush_ns - frame.at_begin.flush_ns;
    const std::int64_t span_ns =
        timeline::clipped(instance.end_ns, window) - timeline::clipped(instance.begin_ns, window);
    const std::int64_t time_ns = std::max(span_ns - paused_ns - flush_ns, frame.children_ns);
    const std::int64_t mpi_ns = std::min(thread.now.mpi_ns - frame.at_begin.mpi_ns, time_ns);
    if (thread.depth > 0) {
        thread.frames[thread.depth - 1].children_ns += time_ns;
    }
    if (const std::int64_t whole_ns = instance.end_ns - instance.begin_ns; span_ns < whole_ns) {
        for (NamedValue& value : frame.values) {
            value.value *= value.is_parameter
                               ? 1
                               : static_cast<double>(span_ns) / static_cast<double>(whole_ns);
        }
    }
    visit({rank, number, instance, time_ns, frame.children_ns, mpi_ns, paused_ns, frame.values});
}

void RegionTimer::add_value(const Event& event, Thread& thread) {
    const NamedValue given{event->tag, event->call == Call::parameter, event->amount()};
    if (thread.depth == 0 || !std::isfinite(given.value)) {
        std::int32_t& first = thread.depth == 0 ? outside_regions_ : not_finite_;
        first = first < 0 ? given.name : first;
        return;
    }
    if (given.name < 0) {
        return;
    }
    const auto before = [](const NamedValue& a, const NamedValue& b) {
        return std::pair(a.name, a.is_parameter) < std::pair(b.name, b.is_parameter);
    };
    std::vector<NamedValue>& values = thread.frames[thread.depth - 1].values;
    const auto place = std::lower_bound(values.begin(), values.end(), given, before);
    if (place == values.end() || before(given, *place)) {
        values.insert(place, given);
    } else {
        place->value = given.is_parameter ? given.value : place->value + given.value;
    }
}

std::int64_t RegionTimer::recorded_ns(std::int32_t rank) const {
    const RankInfo& life = job_.ranks[rank];
    return timeline::clipped(life.last_ns, selection_.window) -
           timeline::clipped(life.first_ns, selection_.window) - paused_by(rank, life.last_ns);
}

std::vector<std::string> RegionTimer::notices() const {
    std::vector<std::string> sentences = stacks_.notices();
    if (outside_regions_ >= 0) {
        sentences.push_back(fmt::format(
            "Counters and parameters outside any region are ignored; the first is '{}'.",
            job_.names[outside_regions_]));
    }
    if (not_finite_ >= 0) {
        sentences.push_back(
            fmt::format("Values that are not finite are ignored; the first is one of '{}'.",
                        job_.names[not_finite_]));
    }
    return sentences;
}

}  // namespace mpitap::regions
