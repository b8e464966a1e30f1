#include "core/timeline/region_stacks.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace mpitap::timeline {

RegionStacks::RegionStacks(const Job& job, MisnamedEnds misnamed)
    : job_(job), known_misnamed_(std::move(misnamed)), threads_(job.ranks.size()) {}

std::span<const RegionInstance> RegionStacks::follow(const Event& event) {
    closed_.clear();
    Thread& thread = threads_(event.rank, event.thread);
    for (const Gap& gap : job_.ranks[event.rank].gaps) {
        if (gap.thread == event.thread && gap.from_ns >= thread.latest_ns &&
            gap.from_ns < event->start) {
            thread.lost_events = true;
            thread.doubtful = thread.open.size();
            thread.unseen_ns = gap.from_ns;
        }
    }
    thread.latest_ns = event->start;
    if (event->call == Call::region_begin) {
        begin(thread, event);
    } else {
        end(thread, event);
    }
    return closed_;
}

void RegionStacks::begin(Thread& thread, const Event& event) {
    // A region that begins again, but is still open from before a gap, has ended meanwhile.
    for (std::size_t depth = thread.doubtful; depth-- > 0;) {
        if (thread.open[depth].name == event->tag) {
            abandon_above(thread, depth, event.rank, event->start, Misuse::missing_end);
            thread.doubtful = 0;
            break;
        }
    }
    thread.unseen_ns = never;
    const RegionId around = thread.open.empty() ? no_region : thread.open.back().region;
    const RegionId region = thread.past_limits.empty() ? child(around, event->tag) : no_region;
    if (region == no_region) {
        ++thread.past_limits[event->tag];
        complain(Misuse::too_many, event.rank, event->tag);
        return;
    }
    thread.open.push_back({region, event->tag, event->start});
}

void RegionStacks::end(Thread& thread, const Event& event) {
    if (const auto place = thread.past_limits.find(event->tag); place != thread.past_limits.end()) {
        if (--place->second == 0) {
            thread.past_limits.erase(place);
        }
        return;
    }
    const auto frame = std::find_if(thread.open.rbegin(), thread.open.rend(),
                                    [&](const Frame& open) { return open.name == event->tag; });
    if (frame == thread.open.rend()) {
        end_unopened(thread, event);
        return;
    }
    const auto depth = static_cast<std::size_t>(thread.open.rend() - frame);
    abandon_above(thread, depth, event.rank, event->start, Misuse::missing_end);
    if (depth <= thread.doubtful) {
        thread.doubtful = 0;  // it outlived the gap, and so did those around it
    }
    pop(thread, event->start, true);
}

void RegionStacks::end_unopened(Thread& thread, const Event& event) {
    if (!thread.open.empty() && known_misnamed_.contains({thread.open.back().name, event->tag})) {
        complain(Misuse::misnamed_end, event.rank, thread.open.back().name, event->tag);
        pop(thread, event->start, true);
        return;
    }
    if (thread.closed_early.erase(event->tag) != 0) {
        return;
    }
    if (!thread.lost_events) {
        complain(Misuse::stray_end, event.rank, event->tag);
    }
    if (thread.open.size() > thread.doubtful && thread.open.back().stray_end == absent) {
        thread.open.back().stray_end = event->tag;
    }
}

/// Closes the frames above `depth`, whose own ends were not seen.
void RegionStacks::abandon_above(Thread& thread, std::size_t depth, std::int32_t rank,
                                 std::int64_t time_ns, Misuse misuse) {
    while (thread.open.size() > depth) {
        const Frame frame = thread.open.back();
        if (thread.open.size() <= thread.doubtful) {
            pop(thread, std::min(time_ns, thread.unseen_ns), false);
            continue;
        }
        const bool cut_short =
            misuse == Misuse::left_open && job_.ranks[rank].termination.ending != Ending::finalized;
        // A crash leaves a region open once; only bad use leaves it open inside itself.
        const bool repeated = thread.open.size() > 1 && thread.open.end()[-2].name == frame.name;
        if (frame.stray_end != absent && (!cut_short || repeated)) {
            misnamed_.emplace(frame.name, frame.stray_end);
        }
        complain(misuse, rank, frame.name);
        thread.closed_early.insert(frame.name);
        pop(thread, time_ns, false);
    }
}

void RegionStacks::pop(Thread& thread, std::int64_t time_ns, bool ended) {
    const Frame& frame = thread.open.back();
    closed_.push_back({frame.region, frame.begin_ns, std::max(time_ns, frame.begin_ns), ended});
    thread.open.pop_back();
    thread.doubtful = std::min(thread.doubtful, thread.open.size());
    if (!thread.past_limits.empty()) {
        thread.past_limits.clear();
    }
}

std::span<const RegionInstance> RegionStacks::close_all(std::int32_t rank, std::uint32_t thread) {
    closed_.clear();
    abandon_above(threads_(rank, thread), 0, rank, job_.ranks[rank].last_ns, Misuse::left_open);
    return closed_;
}

RegionId RegionStacks::child(RegionId parent, std::int32_t name) {
    const std::uint64_t key = pair_key(parent, name);
    if (const auto place = children_.find(key); place != children_.end()) {
        return place->second;
    }
    if (nodes_[parent].depth == deepest_region || nodes_.size() > most_regions) {
        return no_region;
    }
    nodes_.push_back({parent, name, nodes_[parent].depth + 1});
    return children_[key] = nodes_.size() - 1;
}

const std::string& RegionStacks::name(RegionId region) const {
    return job_.names[nodes_[region].name];
}

std::string RegionStacks::path(RegionId region) const {
    if (region == no_region) {
        return "";
    }
    return parent(region) == no_region ? name(region) : path(parent(region)) + "/" + name(region);
}

void RegionStacks::complain(Misuse misuse, std::int32_t rank, std::int32_t name,
                            std::int32_t other_name) {
    ++complaints_.try_emplace(misuse, Complaint{0, rank, name, other_name}).first->second.times;
}

std::vector<std::string> RegionStacks::notices() const {
    std::vector<std::string> sentences;
    for (const auto& entry : complaints_) {
        const Complaint& first = entry.second;
        const std::string& name = job_.names[first.name];
        const std::string where =
            first.times == 1
                ? fmt::format("on rank {}", first.rank)
                : fmt::format("on rank {}, the first of {} cases", first.rank, first.times);
        switch (entry.first) {
            case Misuse::stray_end:
                sentences.push_back(
                    fmt::format("Region '{}' ended without a begin ({}). Such an end is ignored.",
                                name, where));
                break;
            case Misuse::misnamed_end:
                sentences.push_back(fmt::format(
                    "Region '{}' was ended by the name '{}' ({}). That counts as its end.", name,
                    job_.names[first.other_name], where));
                break;
            case Misuse::missing_end:
                sentences.push_back(fmt::format(
                    "Region '{}' was still open when the region around it ended ({}). It counts "
                    "until then.",
                    name, where));
                break;
            case Misuse::left_open:
                sentences.push_back(fmt::format(
                    "Region '{}' was still open when the trace ended ({}). It counts until its "
                    "rank's last sign of life.",
                    name, where));
                break;
            case Misuse::too_many:
                sentences.push_back(fmt::format(
                    "Region '{}' is past the limits of {} levels and {} paths ({}). It counts as "
                    "part of the region around it.",
                    name, deepest_region, most_regions, where));
                break;
        }
    }
    return sentences;
}

}  // namespace mpitap::timeline
