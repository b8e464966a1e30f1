// Chrome's trace event format: a process for each rank and a thread for each track.
#include "merge/export/trace_events.hpp"
#include "merge/render/escape.hpp"
#include "merge/render/event_sinks.hpp"

namespace mpitap::exports {
namespace {

class ChromeExport final : public TraceEventExport {
public:
    ChromeExport(const Trace& trace, const Selection& selection, const render::Write& write)
        : TraceEventExport(trace, selection, write), words_(job(), render::json_string) {}

private:
    Track track_for(const Operation& request, std::int64_t /*end*/) override {
        return first_track(request.posting.thread);
    }

    [[gnu::flatten]] void format(const TraceEvent& event, render::Buffer& out) const override {
        const Track& track = event.track;
        switch (event.type) {
            case TraceEvent::Type::rank:
                begin(out, 'M', track, 0, track.id == 0 ? "\n" : ",\n")
                    << R"(,"name":"process_name","args":{"name":"rank )" << track.rank << "\"}}";
                begin(out, 'M', track, 0) << R"(,"name":"process_sort_index","args":{"sort_index":)"
                                          << track.rank << "}}";
                break;
            case TraceEvent::Type::track:
                begin(out, 'M', track, 0)
                    << R"(,"name":"thread_name","args":{"name":")" << track.name() << "\"}}";
                break;
            case TraceEvent::Type::call:
                format_call(event, out);
                break;
            case TraceEvent::Type::request:
                request_edge(out, 'b', event, event.start)
                    << R"(,"args":{"request":)" << event.number << "}}";
                request_edge(out, 'e', event, event.end) << '}';
                break;
            case TraceEvent::Type::enter:
                begin(out, 'B', track, event.start)
                    << R"(,"cat":"region","name":)"
                    << words_[words_.of_name(static_cast<std::int32_t>(event.number))] << '}';
                break;
            case TraceEvent::Type::leave:
                begin(out, 'E', track, event.start) << '}';
                break;
            case TraceEvent::Type::arrival:
                flow_edge(out, 'f', event, event.number) << R"(,"bp":"e"})";
                break;
        }
    }

    void format_call(const TraceEvent& call, render::Buffer& out) const {
        begin(out, 'X', call.track, call.start) << ",\"dur\":";
        out.decimal<3>(call.end - call.start);
        out << ",\"name\":" << words_[render::Vocabulary::of(call.event->call)] << ",\"args\":{";
        render::JsonFields sink(words_, out);
        if (!call.event->returned()) {
            sink.null(render::Key::end_ns);
        }
        render::EventFields fields(words_, sink);
        fields.site(*call.event.head);
        fields.details(call.event);
        out << "}}";
        for (const std::uint64_t flow : flows_from(call)) {
            flow_edge(out, 's', call, flow) << '}';
        }
    }

    render::Buffer& flow_edge(render::Buffer& out, char phase, const TraceEvent& event,
                              std::uint64_t flow) const {
        constexpr std::uint64_t exact_in_javascript = std::uint64_t{1} << 53U;
        return begin(out, phase, event.track, event.start)
               << R"(,"cat":"m","name":"message","id":)" << flow % exact_in_javascript;
    }

    render::Buffer& request_edge(render::Buffer& out, char phase, const TraceEvent& request,
                                 std::int64_t time) const {
        // The two halves of an Isendrecv share an id, and also their times.
        return begin(out, phase, request.track, time)
               << R"(,"cat":"request","name":)" << words_[render::Vocabulary::of(request.call)]
               << R"(,"id2":{"local":")" << request.number << "\"}";
    }

    /// Viewers keep pid 0 and tid 0 for the idle task.
    render::Buffer& begin(render::Buffer& out, char phase, const Track& track, std::int64_t time,
                          std::string_view separator = ",\n") const {
        out << separator << R"({"ph":")" << phase << R"(","pid":)" << track.rank + 1
            << ",\"tid\":" << track.id + job().ranks.size() + 1 << ",\"ts\":";
        out.decimal<3>(time);
        return out;
    }

    render::Vocabulary words_;
};

}  // namespace

Notices export_chrome(const Trace& trace, const Selection& selection, const render::Write& write) {
    write(R"({"displayTimeUnit":"ns","traceEvents":[)");
    Notices notices = ChromeExport(trace, selection, write).run();
    write("\n]}\n");
    return notices;
}

}  // namespace mpitap::exports
