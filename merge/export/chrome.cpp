// Chrome's trace event format: a process for each rank and a thread for each track.
#include "merge/export/exports.hpp"
#include "merge/export/tracks.hpp"
#include "merge/render/escape.hpp"
#include "merge/render/event_sinks.hpp"

namespace mpitap::exports {
namespace {

class ChromeExport final : public TrackLayout {
public:
    ChromeExport(const Job& job, const Selection& selection, const render::Write& write)
        : TrackLayout(job, selection),
          words_(job, render::json_string),
          named_(job.ranks.size()),
          out_(write) {
        out_.add([](render::Buffer& out) { out << R"({"displayTimeUnit":"ns","traceEvents":[)"; });
    }

    [[nodiscard]] unsigned wants() const override {
        return matching::hears::steps | matching::hears::messages | matching::hears::completions;
    }

    void on_message(const matching::Operation& send, const matching::Operation& receive) override {
        if (const std::optional<std::int64_t> time = arrival(send, receive)) {
            const Track from = track_of(send.rank, send.posting.thread);
            const Track to = track_of(receive.rank, receive.completion.thread);
            out_.add([=, this, sent = send.posting.start, arrived = *time,
                      id = ++last_id_](render::Buffer& out) {
                begin(out, 's', from, sent) << R"(,"cat":"m","name":"message","id":)" << id << '}';
                begin(out, 'f', to, arrived)
                    << R"(,"cat":"m","name":"message","bp":"e","id":)" << id << '}';
            });
        }
    }

    void after_batch() override { out_.flush(); }

    void finish(const matching::MatchCounts& counts) override {
        TrackLayout::finish(counts);
        out_.add([](render::Buffer& out) { out << "\n]}\n"; });
        out_.flush();
    }

private:
    void add_track(const Track& track) override {
        const bool names_rank = !named_[track.rank];
        named_[track.rank] = true;
        out_.add([=, this](render::Buffer& out) {
            if (names_rank) {
                begin(out, 'M', track, 0, track.id == 0 ? "\n" : ",\n")
                    << R"(,"name":"process_name","args":{"name":"rank )" << track.rank << "\"}}";
                begin(out, 'M', track, 0) << R"(,"name":"process_sort_index","args":{"sort_index":)"
                                          << track.rank << "}}";
            }
            begin(out, 'M', track, 0)
                << R"(,"name":"thread_name","args":{"name":")" << track.name() << "\"}}";
        });
    }

    void add_call(const Track& track, const matching::Step& step, std::int64_t end) override {
        out_.add([=, this, event = step.event](render::Buffer& out) {
            begin(out, 'X', track, event->start) << ",\"dur\":";
            out.decimal<3>(end - event->start);
            out << ",\"name\":" << words_[render::Vocabulary::of(event->call)] << ",\"args\":{";
            render::JsonFields sink(words_, out);
            if (!event->returned()) {
                sink.null(render::Key::end_ns);
            }
            render::EventFields fields(words_, sink);
            fields.site(*event.head);
            fields.details(event);
            out << "}}";
        });
    }

    void enter_region(const Track& track, std::int64_t time, std::int32_t name) override {
        out_.add([=, this](render::Buffer& out) {
            begin(out, 'B', track, time)
                << R"(,"cat":"region","name":)" << words_[words_.of_name(name)] << '}';
        });
    }

    void leave_region(const Track& track, std::int64_t time, std::int32_t /*name*/) override {
        out_.add([=, this](render::Buffer& out) { begin(out, 'E', track, time) << '}'; });
    }

    void add_request(const matching::Operation& operation, std::int64_t end) override {
        const Track track = track_of(operation.rank, operation.posting.thread);
        out_.add([=, this, call = operation.call, start = operation.posting.start,
                  request = operation.request, id = ++last_id_](render::Buffer& out) {
            const auto edge = [&](char phase, std::int64_t time) -> render::Buffer& {
                return begin(out, phase, track, time)
                       << R"(,"cat":"request","name":)" << words_[render::Vocabulary::of(call)]
                       << R"(,"id2":{"local":")" << id << "\"}";
            };
            edge('b', start) << R"(,"args":{"request":)" << request << "}}";
            edge('e', end) << '}';
        });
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
    std::vector<bool> named_;  // by rank
    render::Pieces out_;
    std::uint64_t last_id_ = 0;
};

}  // namespace

Notices export_chrome(const Trace& trace, const Selection& selection, const render::Write& write) {
    return ChromeExport(trace.job(), selection, write).run(trace);
}

}  // namespace mpitap::exports
