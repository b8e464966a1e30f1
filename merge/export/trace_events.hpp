// What Perfetto's format and Chrome's have in common: slices on tracks, and flows between them.
#pragma once

#include <optional>

#include "core/analysis/match_counts.hpp"
#include "merge/export/formatter.hpp"
#include "merge/export/tracks.hpp"

namespace mpitap::exports {

struct TraceEvent {
    enum class Type : std::uint8_t { rank, track, call, request, enter, leave, arrival };

    Type type = Type::call;
    Call call = Call::flush;       // of a request
    std::uint32_t departures = 0;  // the messages that a call sends
    Track track;
    std::int64_t start = 0;
    std::int64_t end = 0;
    std::uint64_t number = 0;  // a request, a region's name, a flow, or the first of `departures`
    Event event{};
};

/// Gathers the trace events of one block of the trace, and then formats them on all threads.
class TraceEventExport : public TrackLayout {
public:
    TraceEventExport(const Trace& trace, const Selection& selection, const render::Write& write);

    /// Writes the trace events, and returns what the user should know about them.
    Notices run();

    void on_step(const timeline::Step& step) override;
    void on_unfinished(const Operation& request) override { add_request(request); }
    void end_block() override;

protected:
    /// On any thread.
    virtual void format(const TraceEvent& event, render::Buffer& out) const = 0;
    virtual Track track_for(const Operation& request, std::int64_t end) = 0;

    [[nodiscard]] std::span<const std::uint64_t> flows_from(const TraceEvent& call) const {
        return std::span(flows_).subspan(call.number, call.departures);
    }

private:
    void add_track(const Track& track) override;
    void add_call(const Track& track, const timeline::Step& step) override;
    void enter_region(const Track& track, std::int64_t time, std::int32_t name) override;
    void leave_region(const Track& track, std::int64_t time, std::int32_t name) override;
    void add_arrival(const Track& track, const Operation& receive);
    void add_request(const Operation& request);
    [[nodiscard]] bool may_have_flow(const Operation& op, Side side) const;

    Formatter formatter_;
    std::vector<TraceEvent> events_;
    std::vector<std::uint64_t> flows_;
    std::vector<bool> has_tracks_;  // by rank
    analysis::MatchCounts counts_;
    std::int64_t backward_messages_ = 0;
};

}  // namespace mpitap::exports
