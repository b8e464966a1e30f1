#include "merge/export/trace_events.hpp"

#include <fmt/core.h>

#include "core/matching/channel.hpp"
#include "core/support/units.hpp"

namespace mpitap::exports {
namespace {

/// The same at both ends of a message, so that neither need wait for the other.
std::uint64_t flow_of(const Operation& op) {
    using matching::Channel;
    const bool sends = op.side == Side::send;
    const Channel channel{
        info(op.call).is_partitioned() ? Channel::Type::partitioned : Channel::Type::messages,
        op.comm, sends ? op.rank : op.partner.rank, sends ? op.partner.rank : op.rank, op.tag};
    return IntegerHash{}(channel.hash()) + op.ordinal;
}

}  // namespace

TraceEventExport::TraceEventExport(const Trace& trace, const Selection& selection,
                                   const render::Write& write)
    : TrackLayout(trace, selection), formatter_(write), has_tracks_(job().ranks.size()) {}

Notices TraceEventExport::run() {
    lay_out();
    end_block();
    Notices notices = counts_.notices();
    if (backward_messages_ > 0) {
        notices.push_back(fmt::format(
            "No arrow is drawn for {} that the hosts' clocks show arriving before being sent.",
            counted(backward_messages_, "message")));
    }
    return notices;
}

void TraceEventExport::end_block() {
    formatter_.write(events_,
                     [this](const TraceEvent& event, render::Buffer& out) { format(event, out); });
    events_.clear();
    flows_.clear();
}

void TraceEventExport::on_step(const timeline::Step& step) {
    TrackLayout::on_step(step);
    for (const Operation* op : step.completed) {
        if (op->request != no_request) {
            add_request(*op);
        }
    }
}

void TraceEventExport::add_track(const Track& track) {
    if (!has_tracks_[track.rank]) {
        has_tracks_[track.rank] = true;
        events_.push_back({.type = TraceEvent::Type::rank, .track = track});
    }
    events_.push_back({.type = TraceEvent::Type::track, .track = track});
}

bool TraceEventExport::may_have_flow(const Operation& op, Side side) const {
    return op.side == side && op.partner.is_known() && scope().has_rank(op.partner.rank);
}

void TraceEventExport::add_call(const Track& track, const timeline::Step& step) {
    const std::size_t first_flow = flows_.size();
    for (const Operation* op : step.posted) {
        if (op->match > timeline::Match::matched) {
            counts_.add(*op);
        } else if (may_have_flow(*op, Side::send) &&
                   op->partner.ready_ns <= scope().window().to_ns) {
            flows_.push_back(flow_of(*op));
        }
    }
    events_.push_back({.departures = static_cast<std::uint32_t>(flows_.size() - first_flow),
                       .track = track,
                       .start = step.call.start,
                       .end = step.call.end,
                       .number = first_flow,
                       .event = step.event});
    for (const Operation* op : step.completed) {
        if (may_have_flow(*op, Side::receive) && op->is_completed()) {
            add_arrival(track, *op);
        }
    }
}

void TraceEventExport::add_arrival(const Track& track, const Operation& receive) {
    // Viewers take an arrow's direction from its times, so it goes to the end of the receive.
    const std::int64_t time = std::max(receive.completion.start, receive.completion.end - 1);
    if (time < receive.partner.ready_ns) {
        ++backward_messages_;
    } else if (receive.partner.ready_ns <= scope().window().to_ns) {
        events_.push_back({.type = TraceEvent::Type::arrival,
                           .track = track,
                           .start = time,
                           .number = flow_of(receive)});
    }
}

void TraceEventExport::add_request(const Operation& request) {
    const bool has_end = request.closing != timeline::Closing::open || request.is_blocked();
    const std::int64_t start = request.posting.start;
    const std::int64_t end =
        std::max(start, has_end ? request.completion.end : job().ranks[request.rank].last_ns);
    if (request.closing != timeline::Closing::unseen && scope().window().overlaps({start, end}) &&
        scope().has_region(request.posting.region)) {
        const Track track = track_for(request, end);
        events_.push_back({.type = TraceEvent::Type::request,
                           .call = request.call,
                           .track = track,
                           .start = start,
                           .end = end,
                           .number = request.request});
    }
}

void TraceEventExport::enter_region(const Track& track, std::int64_t time, std::int32_t name) {
    events_.push_back({.type = TraceEvent::Type::enter,
                       .track = track,
                       .start = time,
                       .number = static_cast<std::uint64_t>(name)});
}

void TraceEventExport::leave_region(const Track& track, std::int64_t time, std::int32_t /*name*/) {
    events_.push_back({.type = TraceEvent::Type::leave, .track = track, .start = time});
}

}  // namespace mpitap::exports
