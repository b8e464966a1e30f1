#include "merge/render/dump.hpp"

#include <memory>
#include <optional>

#include "core/support/pipeline.hpp"
#include "core/support/text.hpp"
#include "core/timeline/reader.hpp"
#include "merge/render/escape.hpp"
#include "merge/render/event_sinks.hpp"
#include "merge/render/line_sorter.hpp"

namespace mpitap::render {
namespace {

template <typename Sink>
void all_fields(const Event& event, const Vocabulary& words, Sink& sink) {
    sink.number(Key::rank, event.rank);
    sink.number(Key::thread, event.thread);
    sink.word(Key::call, Vocabulary::of(event->call));
    sink.number(Key::start_ns, event->start);
    event->returned() ? sink.number(Key::end_ns, event->end) : sink.null(Key::end_ns);
    EventFields fields(words, sink);
    fields.site(*event.head);
    fields.details(event);
}

class JsonLines {
public:
    explicit JsonLines(const Job& job) : words_(job, json_string) {}

    static std::string header() { return ""; }

    [[gnu::flatten]] void line(const Event& event, Buffer& out) const {
        JsonFields sink(words_, out);
        sink.begin_item();
        all_fields(event, words_, sink);
        out << "}\n";
    }

private:
    Vocabulary words_;
};

class TextLines {
public:
    explicit TextLines(const Job& job) : words_(job, printable) {}

    static std::string header() {
        return "     start (s)  duration (us)    rank  call                 details\n";
    }

    [[gnu::flatten]] void line(const Event& event, Buffer& out) const {
        out.decimal<9>(event->start, start_width);
        out << ' ';
        if (event->returned()) {
            out.decimal<3>(event->end - event->start, duration_width);
        } else {
            out << "     no return";
        }
        out << ' ';
        out.repeat(' ', rank_width - Buffer::digits_in(event.rank) -
                            (event.thread != 0 ? 1 + Buffer::digits_in(event.thread) : 0));
        out << event.rank;
        if (event.thread != 0) {
            out << '.' << event.thread;
        }
        const std::string_view call = words_[Vocabulary::of(event->call)];
        out << "  " << call << ' ';
        out.repeat(' ', call_width - std::ssize(call));
        PlainFields sink(words_, out);
        EventFields fields(words_, sink);
        fields.details(event);
        fields.site(*event.head);
        out << '\n';
    }

private:
    static constexpr std::ptrdiff_t start_width = 14;
    static constexpr std::ptrdiff_t duration_width = 14;
    static constexpr std::ptrdiff_t rank_width = 7;
    static constexpr std::ptrdiff_t call_width = 20;

    Vocabulary words_;
};

/// A column for each key. A list is one cell of JSON, with its quotes doubled.
class CsvLines {
public:
    explicit CsvLines(const Job& job) : words_(job, csv_field), list_words_(job, in_list) {}

    static std::string header() {
        std::string text(key_names.front());
        for (int column = 1; column <= last_column; ++column) {
            text.append(",").append(key_names.at(column));
        }
        return text + "\n";
    }

    [[gnu::flatten]] void line(const Event& event, Buffer& out) const {
        Row row(*this, out);
        all_fields(event, words_, row);
        row.cell(static_cast<Key>(last_column)) << '\n';
    }

private:
    static constexpr int last_column = static_cast<int>(Key::callers);

    struct ListSyntax : JsonSyntax {
        static constexpr std::string_view before_key = R"("")";
        static constexpr std::string_view after_key = R"("":)";
    };

    static std::string in_list(std::string_view text) { return quotes_doubled(json_string(text)); }

    class Row {
    public:
        Row(const CsvLines& lines, Buffer& out) : lines_(lines), out_(out) {}

        void number(Key key, std::int64_t value) {
            list_ ? list_->number(key, value) : void(cell(key) << value);
        }
        void real(Key key, double value) { cell(key) << value; }
        void word(Key key, Vocabulary::Word word) {
            list_ ? list_->word(key, word) : void(cell(key) << lines_.words_[word]);
        }
        void flag(Key key) { list_ ? list_->flag(key) : void(cell(key) << "true"); }
        void null(Key key) { cell(key); }
        void begin_list(Key key) { list_.emplace(lines_.list_words_, cell(key) << "\"["); }
        void end_list() {
            list_.reset();
            out_ << "]\"";
        }
        void begin_item() { list_->begin_item(); }
        void end_item() { list_->end_item(); }

        Buffer& cell(Key key) {
            out_.repeat(',', static_cast<int>(key) - column_);
            column_ = static_cast<int>(key);
            return out_;
        }

    private:
        const CsvLines& lines_;
        Buffer& out_;
        int column_ = 0;
        std::optional<FieldWriter<ListSyntax>> list_;
    };

    Vocabulary words_;
    Vocabulary list_words_;
};

/// For one thread. It formats events while they are in its cache, and so before they are sorted.
template <typename Lines>
class ChunkFormatter final : public timeline::Listener {
public:
    ChunkFormatter(const index::Trace& trace, const timeline::Scope& scope, const Lines& lines,
                   const DumpRequest& request)
        : lines_(lines), request_(request), reader_(trace, scope, {this}) {}

    TimedLines format(const timeline::Slice& chunk) {
        out_.clear();
        ends_.clear();
        reader_.read(chunk);
        return {std::string(out_.view()), ends_};
    }

    [[nodiscard]] bool needs_links() const override { return false; }

    void on_step(const timeline::Step& step) override {
        if (step.selected && request_.calls[static_cast<std::size_t>(step.call.call)]) {
            lines_.line(step.event, out_);
            TimedLines::End& end = ends_.emplace_back();
            end.start = step.call.start;
            end.position = out_.size();
        }
    }

private:
    const Lines& lines_;
    const DumpRequest& request_;
    timeline::SliceReader reader_;
    Buffer out_;
    std::vector<TimedLines::End> ends_;
};

template <typename Lines>
void dump_as(const index::Trace& trace, const DumpRequest& request, const Write& write) {
    const Lines lines(trace.job());
    const timeline::Scope scope(trace, request.selection);
    std::vector<timeline::Slice> chunks;
    for (const timeline::Slice& slice : timeline::slices_of(trace, scope, false)) {
        for (const std::uint32_t chunk : slice.chunks) {
            if (trace.outline().slices[slice.number] <= scope.window().to_ns) {
                chunks.push_back({slice.number, {chunk}});
            }
        }
    }
    write(Lines::header());
    ThreadLocal<ChunkFormatter<Lines>> threads;
    LineSorter sorter(request.most_held_bytes);
    pipeline("", chunks.size(), [&](std::size_t place) -> Sequel {
        TimedLines own = threads.own(trace, scope, lines, request).format(chunks[place]);
        const auto shared = std::make_shared<TimedLines>(std::move(own));
        return [&, place, shared] {
            sorter.add(std::move(*shared));
            if (place + 1 == chunks.size() || chunks[place + 1].number != chunks[place].number) {
                sorter.flush(write);
            }
        };
    });
}

}  // namespace

void dump(const index::Trace& trace, const DumpRequest& request, const Write& write) {
    switch (request.format) {
        case DumpFormat::text:
            return dump_as<TextLines>(trace, request, write);
        case DumpFormat::csv:
            return dump_as<CsvLines>(trace, request, write);
        case DumpFormat::jsonl:
            return dump_as<JsonLines>(trace, request, write);
    }
}

}  // namespace mpitap::render
