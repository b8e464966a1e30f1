#include "core/index/nesting.hpp"

#include <algorithm>

namespace mpitap::index {

RegionChange Nesting::feed(const Event& event) {
    Thread& thread = threads_[event.thread];
    for (const Gap& gap : gaps_) {
        if (gap.thread == event.thread && gap.from_ns >= thread.latest_ns &&
            gap.from_ns < event->start) {
            thread.lost_events = true;
            thread.doubtful = thread.open.size();
            thread.unseen_ns = gap.from_ns;
        }
    }
    now_ = thread.latest_ns = event->start;
    change_ = {};
    if (event->call == Call::region_begin) {
        begin(thread, event->tag);
    } else {
        end(thread, event->tag);
    }
    return change_;
}

void Nesting::begin(Thread& thread, std::int32_t name) {
    // A region that begins again, but is still open from before a gap, has ended meanwhile.
    for (std::size_t depth = thread.doubtful; depth-- > 0;) {
        if (thread.open[depth].name == name) {
            abandon_above(thread, depth, Misuse::missing_end);
            thread.doubtful = 0;
            break;
        }
    }
    thread.unseen_ns = never;
    const RegionId around = thread.open.empty() ? no_region : thread.open.back().region;
    change_.opened = thread.past_limits.empty() ? child_(around, name) : no_region;
    if (change_.opened == no_region) {
        ++thread.past_limits[name];
        note(Misuse::too_many, name);
    } else {
        thread.open.push_back({change_.opened, name});
    }
}

void Nesting::end(Thread& thread, std::int32_t name) {
    if (const auto place = thread.past_limits.find(name); place != thread.past_limits.end()) {
        if (--place->second == 0) {
            thread.past_limits.erase(place);
        }
        return;
    }
    const auto entered = std::find_if(thread.open.rbegin(), thread.open.rend(),
                                      [&](const Entered& open) { return open.name == name; });
    if (entered == thread.open.rend()) {
        end_unopened(thread, name);
        return;
    }
    const auto depth = static_cast<std::size_t>(thread.open.rend() - entered);
    abandon_above(thread, depth, Misuse::missing_end);
    if (depth <= thread.doubtful) {
        thread.doubtful = 0;  // it outlived the gap, and so did those around it
    }
    pop(thread);
    change_.ends_last = true;
}

void Nesting::end_unopened(Thread& thread, std::int32_t name) {
    if (!thread.open.empty() && known_misnamed_.contains({thread.open.back().name, name})) {
        note(Misuse::misnamed_end, thread.open.back().name, name);
        pop(thread);
        change_.ends_last = true;
        return;
    }
    if (thread.closed_early.erase(name) != 0) {
        return;
    }
    if (!thread.lost_events) {
        note(Misuse::stray_end, name);
    }
    if (thread.open.size() > thread.doubtful && thread.open.back().stray_end == absent) {
        thread.open.back().stray_end = name;
    }
}

/// Closes the regions above `depth`, whose own ends were not seen.
void Nesting::abandon_above(Thread& thread, std::size_t depth, Misuse misuse, bool cut_short) {
    if (depth < thread.doubtful && thread.unseen_ns != never) {
        change_.unseen = static_cast<std::uint8_t>(thread.doubtful);
        change_.unseen_ns = thread.unseen_ns;
    }
    for (; thread.open.size() > depth; pop(thread)) {
        if (thread.open.size() <= thread.doubtful) {
            continue;
        }
        const Entered& last = thread.open.back();
        // A crash leaves a region open once; only bad use leaves it open inside itself.
        const bool repeated = thread.open.size() > 1 && thread.open.end()[-2].name == last.name;
        if (last.stray_end != absent && (!cut_short || repeated)) {
            misnamed_.emplace(last.name, last.stray_end);
        }
        note(misuse, last.name);
        thread.closed_early.insert(last.name);
    }
}

void Nesting::pop(Thread& thread) {
    ++change_.closed;
    thread.open.pop_back();
    thread.doubtful = std::min(thread.doubtful, thread.open.size());
    if (!thread.past_limits.empty()) {
        thread.past_limits.clear();
    }
}

void Nesting::note(Misuse misuse, std::int32_t name, std::int32_t other_name) {
    ++misuses_.try_emplace(misuse, MisuseEntry{0, now_, misuse, rank_, name, other_name})
          .first->second.times;
}

std::vector<MisuseEntry> Nesting::finish(bool finalized) {
    now_ = never;
    for (auto& [number, thread] : threads_) {
        abandon_above(thread, 0, Misuse::left_open, !finalized);
    }
    std::vector<MisuseEntry> entries;
    entries.reserve(misuses_.size());
    for (const auto& [misuse, entry] : misuses_) {
        entries.push_back(entry);
    }
    return entries;
}

}  // namespace mpitap::index
