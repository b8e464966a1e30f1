#include "merge/viewer/detail.hpp"

#include <algorithm>
#include <deque>

namespace mpitap::viewer {
namespace {

constexpr std::uint64_t records_in_detail_windows = 72'000;
/// In a wider job a detail window would be too short to show a pattern.
constexpr std::uint32_t lanes_in_detail_window = 64;
/// Requests and messages may reach into a detail window from outside it, in any number.
constexpr std::size_t most_of_a_kind = 80'000;

/// Narrows the detail window to about `budget` records, a third of them before the moment. Returns
/// whether the budget was what bounded it.
bool narrow(const Trace& trace, const Axes& axes, std::int64_t moment_ns, std::uint64_t budget,
            DetailWindow& detail_window) {
    struct Earlier {
        std::int64_t start;
        std::uint64_t records;
    };
    const DetailWindow searched = detail_window;
    std::deque<Earlier> earlier;
    std::uint64_t records = 0;
    bool is_full = false;
    trace.read(searched.window, [&](std::span<const Event> events) {
        for (const Event& event : events) {
            if (is_full || !axes.selection.has(event) ||
                !searched.has(axes.lanes.of(event.rank, event.thread), event->start,
                              event->start)) {
                continue;
            }
            records += event.records().size();
            if (event->start < moment_ns) {
                earlier.push_back({event->start, event.records().size()});
                for (; records > budget / 3; earlier.pop_front()) {
                    detail_window.window.from_ns = earlier.front().start + 1;
                    records -= earlier.front().records;
                }
            } else if (records > budget) {
                detail_window.window.to_ns = std::max(moment_ns, event->start - 1);
                is_full = true;
            }
        }
    });
    return is_full;
}

DetailWindow detail_window_at(const Trace& trace, const Axes& axes, std::uint32_t lane,
                              std::int64_t moment_ns, std::uint64_t budget, std::uint64_t records) {
    const Window all = axes.window;
    const std::uint32_t lanes = std::min(lanes_in_detail_window, axes.lanes.size());
    const std::uint32_t first =
        std::min(lane - std::min(lane, lanes / 2), axes.lanes.size() - lanes);
    moment_ns = std::clamp(moment_ns, all.from_ns, all.to_ns);
    const double expected =
        static_cast<double>(budget) * axes.lanes.size() / lanes / static_cast<double>(records);
    const std::int64_t length = all.to_ns - all.from_ns;
    for (auto reach =
             1 + static_cast<std::int64_t>(static_cast<double>(length) * std::min(expected, 1.0));
         ; reach *= 4) {
        DetailWindow detail_window{
            {std::max(all.from_ns, moment_ns - reach), std::min(all.to_ns, moment_ns + reach)},
            first,
            first + lanes - 1};
        const bool reaches_start = detail_window.window.from_ns == all.from_ns;
        const bool ends = narrow(trace, axes, moment_ns, budget, detail_window) ||
                          detail_window.window.to_ns == all.to_ns;
        const bool begins = reaches_start || detail_window.window.from_ns > moment_ns - reach;
        if (begins && ends) {
            return detail_window;
        }
    }
}

}  // namespace

std::vector<DetailWindow> choose_detail_windows(const Trace& trace, const Axes& axes,
                                                std::uint64_t records,
                                                const std::vector<Finding>& findings,
                                                std::int64_t typical_ns) {
    if (records <= most_records_in_full) {
        return {{axes.window, 0, axes.lanes.size() - 1}};
    }
    std::vector<std::pair<std::uint32_t, std::int64_t>> places{{0, typical_ns}};
    for (const Finding& finding : findings) {
        if (finding.moment_ns) {
            const bool has_lane = finding.rank && axes.lanes.has(*finding.rank);
            places.emplace_back(has_lane ? axes.lanes.of(*finding.rank, 0) : 0, *finding.moment_ns);
        }
    }
    std::vector<DetailWindow> detail_windows;
    detail_windows.reserve(places.size());
    for (const auto& [lane, moment_ns] : places) {
        detail_windows.push_back(detail_window_at(
            trace, axes, lane, moment_ns, records_in_detail_windows / places.size(), records));
    }
    return detail_windows;
}

Detail::Detail(const Trace& trace, const Axes& axes, std::vector<DetailWindow> detail_windows)
    : CallFeed(axes), detail_windows_(std::move(detail_windows)) {
    matching::Listener* const self = this;
    matching::Matcher matcher(axes.job, {&self, 1}, axes.selection);
    std::int64_t read_ns = -1;
    const auto read_to = [&](std::int64_t to_ns, const Trace::Visitor& visit) {
        trace.read({read_ns + 1, to_ns}, [&](std::span<const Event> events) {
            const auto is_old = [&](const Event& event) { return event->start <= read_ns; };
            visit({std::partition_point(events.begin(), events.end(), is_old), events.end()});
        });
        read_ns = to_ns;
    };
    const auto in_full = [&](std::span<const Event> events) {
        on_batch(events);
        matcher.feed(events);
    };
    const auto by_end = [](const DetailWindow& one, const DetailWindow& other) {
        return one.window.to_ns < other.window.to_ns;
    };
    read_to(std::max_element(detail_windows_.begin(), detail_windows_.end(), by_end)->window.to_ns,
            in_full);
    // The partner that a call waits for may come at any time until it ends.
    if (last_end_ns_ > read_ns) {
        read_to(last_end_ns_, in_full);
    }
    // So may the end of a region or a pause.
    if (is_anything_open()) {
        read_to(never, [&](std::span<const Event> events) {
            std::for_each(events.begin(), events.end(), [&](const Event& event) { feed(event); });
        });
    }
    CallFeed::finish(matcher.finish());
}

bool Detail::is_near(std::int64_t from_ns, std::int64_t to_ns) const {
    return std::any_of(detail_windows_.begin(), detail_windows_.end(),
                       [&](const DetailWindow& detail_window) {
                           return detail_window.window.overlaps({from_ns, to_ns});
                       });
}

bool Detail::is_shown(std::uint32_t lane, std::int64_t from_ns, std::int64_t to_ns) const {
    return std::any_of(
        detail_windows_.begin(), detail_windows_.end(),
        [&](const DetailWindow& detail_window) { return detail_window.has(lane, from_ns, to_ns); });
}

void Detail::on_batch(std::span<const Event> events) {
    for (const Event& event : events) {
        const std::optional<Span> span = feed(event);
        if (span && is_shown(span->lane, span->from_ns, span->to_ns)) {
            marks_.calls.emplace_back().assign(*span, event);
            last_end_ns_ = std::max(last_end_ns_, span->to_ns);
        }
    }
}

void Detail::on_message(const matching::Operation& send, const matching::Operation& receive) {
    if (!is_near(send.posting.start, receive.completion.end) || !receive.is_completed() ||
        !send.posting.selected || !receive.completion.selected) {
        return;
    }
    const MessageMark message{axes_.lanes.of(send.rank, send.posting.thread), send.posting.start,
                              axes_.lanes.of(receive.rank, receive.completion.thread),
                              receive.completion.end};
    if (marks_.messages.size() < most_of_a_kind &&
        (is_shown(message.from_lane, message.from_ns, message.from_ns) ||
         is_shown(message.to_lane, message.to_ns, message.to_ns))) {
        marks_.messages.push_back(message);
    }
}

void Detail::on_completion(matching::Operations operations) {
    for (const matching::Operation* operation : operations) {
        const std::int64_t from_ns = operation->posting.start;
        const std::int64_t to_ns =
            operation->closing == matching::Closing::open ? never : operation->completion.end;
        if (operation->request == no_request || operation->closing == matching::Closing::unseen ||
            !is_near(from_ns, to_ns) || !axes_.lanes.has(operation->rank)) {
            continue;
        }
        const std::uint32_t lane = axes_.lanes.of(operation->rank, operation->posting.thread);
        if (marks_.requests.size() < most_of_a_kind && is_shown(lane, from_ns, to_ns) &&
            (operation->posting.selected || !axes_.selection.region)) {
            marks_.requests.push_back({lane, *operation});
        }
    }
    const matching::Operation& first = *operations.front();
    if (is_near(0, first.completion.end)) {
        for (const WaitMark& wait : waits_in(operations, axes_)) {
            if (wait.span.busy_ns > 0 &&
                is_shown(wait.span.lane, wait.span.from_ns, wait.span.to_ns)) {
                marks_.waits.push_back(wait);
            }
        }
    }
}

void Detail::add_region(const RegionMark& region) {
    if (is_shown(region.lane, region.instance.begin_ns, region.instance.end_ns)) {
        marks_.regions.push_back(region);
    }
}

void Detail::add_blank(const Span& blank) {
    if (is_shown(blank.lane, blank.from_ns, blank.to_ns)) {
        marks_.blanks.push_back(blank);
    }
}

}  // namespace mpitap::viewer
