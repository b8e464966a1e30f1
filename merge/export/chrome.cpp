// Chrome's trace event format: a process for each rank and a thread for each track.
#include "merge/export/exports.hpp"
#include "merge/export/timeline.hpp"
#include "merge/render/escape.hpp"
#include "merge/render/event_sinks.hpp"

namespace mpitap {
namespace {

class ChromeExport final : public Timeline {
public:
    ChromeExport(const Job& job, const Selection& selection, const Write& write)
        : Timeline(job, selection),
          write_(write),
          words_(job, json_string),
          named_(job.ranks.size()) {
        out_ << R"({"displayTimeUnit":"ns","traceEvents":[)";
    }

    [[nodiscard]] unsigned wants() const override {
        return hears::steps | hears::messages | hears::completions;
    }

    void on_message(const Operation& send, const Operation& receive) override {
        if (const std::optional<std::int64_t> time = arrival(send, receive)) {
            ++last_id_;
            const Track& from = track_of(send.rank, send.posting.thread);
            const Track& to = track_of(receive.rank, receive.completion.thread);
            begin('s', from, send.posting.start)
                << R"(,"cat":"m","name":"message","id":)" << last_id_ << '}';
            begin('f', to, *time) << R"(,"cat":"m","name":"message","bp":"e","id":)" << last_id_
                                  << '}';
        }
    }

    void finish(const MatchCounts& counts) override {
        Timeline::finish(counts);
        write_((out_ << "\n]}\n").view());
    }

private:
    void add_track(const Track& track) override {
        if (!named_[track.rank]) {
            named_[track.rank] = true;
            begin('M', track, 0) << R"(,"name":"process_name","args":{"name":"rank )" << track.rank
                                 << "\"}}";
            begin('M', track, 0) << R"(,"name":"process_sort_index","args":{"sort_index":)"
                                 << track.rank << "}}";
        }
        begin('M', track, 0) << R"(,"name":"thread_name","args":{"name":")" << track.name()
                             << "\"}}";
    }

    void add_call(const Track& track, const Step& step, std::int64_t end) override {
        const Event& event = step.event;
        begin('X', track, event->start) << ",\"dur\":";
        out_.decimal<3>(end - event->start);
        out_ << ",\"name\":" << words_[Vocabulary::of(event->call)] << ",\"args\":{";
        JsonFields sink(words_, out_);
        if (!event->returned()) {
            sink.null(Key::end_ns);
        }
        EventFields fields(words_, sink);
        fields.site(*event.head);
        fields.details(event);
        out_ << "}}";
    }

    void enter_region(const Track& track, std::int64_t time, std::int32_t name) override {
        begin('B', track, time) << R"(,"cat":"region","name":)" << words_[words_.of_name(name)]
                                << '}';
    }

    void leave_region(const Track& track, std::int64_t time, std::int32_t /*name*/) override {
        begin('E', track, time) << '}';
    }

    void add_request(const Operation& operation, std::int64_t end) override {
        const Track& track = track_of(operation.rank, operation.posting.thread);
        const auto edge = [&](char phase, std::int64_t time) -> Buffer& {
            return begin(phase, track, time)
                   << R"(,"cat":"request","name":)" << words_[Vocabulary::of(operation.call)]
                   << R"(,"id2":{"local":")" << last_id_ << "\"}";
        };
        ++last_id_;
        edge('b', operation.posting.start) << R"(,"args":{"request":)" << operation.request << "}}";
        edge('e', end) << '}';
    }

    /// Viewers keep pid 0 and tid 0 for the idle task.
    Buffer& begin(char phase, const Track& track, std::int64_t time) {
        if (out_.size() >= export_buffer_bytes) {
            write_(out_.view());
            out_.clear();
        }
        out_ << separator_ << R"({"ph":")" << phase << R"(","pid":)" << track.rank + 1
             << ",\"tid\":" << track.id + named_.size() + 1 << ",\"ts\":";
        out_.decimal<3>(time);
        separator_ = ",\n";
        return out_;
    }

    const Write& write_;
    Vocabulary words_;
    std::vector<bool> named_;  // by rank
    Buffer out_;
    std::string_view separator_ = "\n";
    std::uint64_t last_id_ = 0;
};

}  // namespace

Notices export_chrome(const Trace& trace, const Selection& selection, const Write& write) {
    return ChromeExport(trace.job(), selection, write).run(trace);
}

}  // namespace mpitap
