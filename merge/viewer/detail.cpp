#include "merge/viewer/detail.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "core/support/units.hpp"

namespace mpitap::viewer {
namespace {

using timeline::Operation;

/// These may reach into a detail window from outside it, in any number.
constexpr std::size_t most_of_a_kind = 80'000;

bool is_shown(std::span<const DetailWindow> windows, std::uint32_t lane, Window time) {
    return std::any_of(windows.begin(), windows.end(),
                       [&](const DetailWindow& window) { return window.has(lane, time); });
}

struct Gathered {
    std::vector<CallMark> calls;
    std::vector<BlankMark> blanks;
    FirstMarks<RegionMark, most_of_a_kind> regions;
    FirstMarks<RequestMark, most_of_a_kind> requests;
    FirstMarks<MessageMark, most_of_a_kind> messages;
    std::vector<index::Partner> receives;  // of the sends among the calls

    void take(Gathered& other) {
        std::move(other.calls.begin(), other.calls.end(), std::back_inserter(calls));
        blanks.insert(blanks.end(), other.blanks.begin(), other.blanks.end());
        regions.merge(other.regions);
        requests.merge(other.requests);
        messages.merge(other.messages);
        receives.insert(receives.end(), other.receives.begin(), other.receives.end());
    }
};

/// For one thread.
class Gatherer final : public timeline::Listener {
public:
    Gatherer(const Axes& axes, std::span<const DetailWindow> windows)
        : axes_(axes),
          windows_(windows),
          blanks_(axes, [this](const BlankMark& blank) { add_blank(blank); }),
          reader_(axes.trace, axes.scope, {this}) {}

    void read(std::uint32_t chunk) {
        reader_.read({axes_.trace.outline().chunks[chunk].slice, {chunk}});
    }
    void add_absent_ranks() { blanks_.visit_absent_ranks(); }
    Gathered& gathered() { return gathered_; }

    void begin_rank(const timeline::RankTimeline& rank) override {
        rank_ = rank.rank();
        blanks_.begin(rank);
    }

    void on_step(const timeline::Step& step) override {
        const timeline::TimedCall& call = step.call;
        if (!is_drawn(call.call)) {
            return blanks_.follow(step);
        }
        if (step.selected && shows(call.thread, {call.start, call.returned ? call.end : never})) {
            gathered_.calls.emplace_back().assign(step);
            for (const Operation* op : step.posted) {
                if (op->side == timeline::Side::send && has_partner(*op)) {
                    gathered_.receives.push_back(op->partner);
                }
            }
        }
        for (const Operation* op : step.completed) {
            if (op->request != no_request) {
                add_request(*op);
            }
            if (step.selected && op->side == timeline::Side::receive && op->is_completed() &&
                has_partner(*op)) {
                add_message(*op);
            }
        }
    }

    void on_region(const timeline::RegionInstance& instance) override {
        const std::uint32_t thread = instance.thread.number;
        if (shows(thread, {instance.open.begin_ns, instance.end_ns})) {
            gathered_.regions.add(mark_of(instance, lane_of(thread)));
        }
    }

    void on_unfinished(const Operation& request) override {
        if (request.closing != timeline::Closing::unseen) {
            add_request(request);
        }
    }

    void end_rank(const timeline::RankTimeline& /*rank*/,
                  std::span<const index::NextCall>) override {
        blanks_.end();
    }

private:
    [[nodiscard]] std::uint32_t lane_of(std::uint32_t thread) const {
        return axes_.lanes.of(rank_, thread);
    }
    [[nodiscard]] bool shows(std::uint32_t thread, Window time) const {
        return is_shown(windows_, lane_of(thread), time);
    }
    [[nodiscard]] bool has_partner(const Operation& op) const {
        return op.partner.is_known() && axes_.lanes.has(op.partner.rank);
    }

    void add_request(const Operation& op) {
        const timeline::CallSpan& posting = op.posting;
        const std::int64_t end = op.closing == timeline::Closing::open ? never : op.completion.end;
        // Only the slice of its posting knows of a leaked one.
        const Window known{posting.start, op.is(matching::Link::leaked) ? posting.end : end};
        if (shows(posting.thread, known) && axes_.scope.has_region(posting.region)) {
            gathered_.requests.add(
                {posting.start, end, op.request, lane_of(posting.thread), op.site, op.call});
        }
    }

    void add_message(const Operation& receive) {
        const index::Partner& send = receive.partner;
        const MessageMark message{send.ready_ns, receive.completion.end,
                                  axes_.lanes.of(send.rank, send.thread),
                                  lane_of(receive.completion.thread)};
        if (is_shown(windows_, message.from_lane, {message.from_ns, message.from_ns}) ||
            is_shown(windows_, message.to_lane, {message.to_ns, message.to_ns})) {
            gathered_.messages.add(message);
        }
    }

    void add_blank(const BlankMark& blank) {
        for (const DetailWindow& detail : windows_) {
            const Window part = detail.window.clip(blank.window);
            if (part.length_ns() > 0 && detail.has_lane(axes_.lanes.of(blank.rank, blank.thread))) {
                gathered_.blanks.push_back({blank.rank, blank.thread, part});
            }
        }
    }

    const Axes& axes_;
    std::span<const DetailWindow> windows_;
    Blanks blanks_;
    timeline::SliceReader reader_;
    Gathered gathered_;
    std::int32_t rank_ = 0;
};

/// The slices that may complete these receives.
std::vector<timeline::Slice> slices_completing(const Axes& axes,
                                               std::span<const index::Partner> receives) {
    std::vector<std::vector<std::int64_t>> postings(axes.job.ranks.size());
    for (const index::Partner& receive : receives) {
        postings[receive.rank].push_back(receive.ready_ns);
    }
    for (std::vector<std::int64_t>& times : postings) {
        std::sort(times.begin(), times.end());
    }
    return timeline::slices_where(axes.trace, [&](const index::ChunkEntry& chunk) {
        const Window slice = axes.trace.outline().slice(chunk.slice);
        const auto may_complete = [&](const std::vector<std::int64_t>& times) {
            const auto first = std::lower_bound(times.begin(), times.end(), chunk.earliest_ns);
            return first != times.end() && *first < slice.to_ns;
        };
        return slice.from_ns <= axes.window.to_ns &&
               std::any_of(postings.begin() + chunk.first_rank, postings.begin() + chunk.end_rank(),
                           may_complete);
    });
}

/// Joins what the ends of slices have cut, and what two detail windows share.
std::vector<BlankMark> joined(std::vector<BlankMark> pieces) {
    std::sort(pieces.begin(), pieces.end(), in_order);
    std::vector<BlankMark> blanks;
    for (const BlankMark& piece : pieces) {
        BlankMark* last = blanks.empty() ? nullptr : &blanks.back();
        if (last != nullptr && last->rank == piece.rank && last->thread == piece.thread &&
            last->window.overlaps(piece.window)) {
            last->window.to_ns = std::max(last->window.to_ns, piece.window.to_ns);
        } else {
            blanks.push_back(piece);
        }
    }
    return blanks;
}

/// A receive knows when its send began, but not whether that call is selected.
bool has_send(const Axes& axes, const Detail& detail, const MessageMark& message) {
    const Window sent{message.from_ns, message.from_ns};
    if (axes.window.overlaps(sent) && !is_shown(detail.windows, message.from_lane, sent)) {
        return true;  // somewhere in the summary
    }
    const auto place = [&](const CallMark& mark) {
        return std::pair(mark.call.start, axes.lanes.of(mark.rank, mark.call.thread));
    };
    const std::pair wanted(message.from_ns, message.from_lane);
    const std::vector<CallMark>& calls = detail.marks.calls;
    const auto found = std::partition_point(
        calls.begin(), calls.end(), [&](const CallMark& mark) { return place(mark) < wanted; });
    return found != calls.end() && place(*found) == wanted;
}

}  // namespace

Detail read_detail(const Axes& axes, std::vector<DetailWindow> windows) {
    Detail detail{std::move(windows)};
    Gathered all;
    std::set<std::uint32_t> known;
    const auto read = [&](std::span<const timeline::Slice> slices) {
        std::vector<std::uint32_t> chunks;
        for (const timeline::Slice& slice : slices) {
            std::copy_if(slice.chunks.begin(), slice.chunks.end(), std::back_inserter(chunks),
                         [&](std::uint32_t chunk) { return known.insert(chunk).second; });
        }
        ThreadLocal<Gatherer> threads;
        const auto step = [&](std::size_t place) {
            threads.own(axes, detail.windows).read(chunks[place]);
            return Sequel();
        };
        pipeline("", chunks.size(), step, Backlog::any);
        threads.drain([&](Gatherer& own) { all.take(own.gathered()); });
    };
    std::vector<timeline::Slice> slices;
    for (const DetailWindow& window : detail.windows) {
        const std::vector<timeline::Slice> own = window.slices(axes);
        slices.insert(slices.end(), own.begin(), own.end());
    }
    read(slices);
    read(slices_completing(axes, all.receives));
    Gatherer rest(axes, detail.windows);
    rest.add_absent_ranks();
    all.take(rest.gathered());

    // Calls that tie come from one chunk, in order.
    std::stable_sort(all.calls.begin(), all.calls.end(), in_order);
    detail.marks = {std::move(all.calls), joined(std::move(all.blanks)), all.regions.sorted(),
                    all.requests.sorted(), all.messages.sorted()};
    std::erase_if(detail.marks.messages,
                  [&](const MessageMark& message) { return !has_send(axes, detail, message); });
    for (const auto& [has_all, kind] : {std::pair{all.regions.has_all(), "regions"},
                                        {all.requests.has_all(), "requests"},
                                        {all.messages.has_all(), "messages"}}) {
        if (!has_all) {
            detail.notices.push_back(
                fmt::format("The timeline's detail has more {} than the {} that it draws; "
                            "--ranks narrows it.",
                            kind, readable_count(most_of_a_kind)));
        }
    }
    return detail;
}

}  // namespace mpitap::viewer
