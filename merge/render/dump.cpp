#include "merge/render/dump.hpp"

#include "core/support/text.hpp"
#include "merge/render/escape.hpp"
#include "merge/render/event_sinks.hpp"
#include "merge/render/pieces.hpp"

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

    void line(const Event& event, Buffer& out) const {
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

    void line(const Event& event, Buffer& out) const {
        const std::size_t from = out.size();
        out.decimal<9>(event->start);
        out.align_right(from, start_end);
        out << ' ';
        const std::size_t duration = out.size();
        event->returned() ? out.decimal<3>(event->end - event->start) : void(out << "no return");
        out.align_right(duration, duration_width);
        out << ' ';
        const std::size_t rank = out.size();
        out << event.rank;
        if (event.thread != 0) {
            out << '.' << event.thread;
        }
        out.align_right(rank, rank_width);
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
    static constexpr std::size_t start_end = 14;
    static constexpr std::size_t duration_width = 14;
    static constexpr std::size_t rank_width = 7;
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

    void line(const Event& event, Buffer& out) const {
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

template <typename Lines>
void dump_as(const Trace& trace, const DumpRequest& request,
             const std::function<void(std::string_view)>& write) {
    const Lines lines(trace.job());
    Pieces pieces(write);
    write(Lines::header());
    trace.read(request.selection.window, [&](std::span<const Event> events) {
        for (const Event& event : events) {
            pieces.add([&](Buffer& out) {
                if (request.calls[static_cast<std::size_t>(event->call)] &&
                    request.selection.has(event)) {
                    lines.line(event, out);
                }
            });
        }
        pieces.flush();
    });
}

}  // namespace

void dump(const Trace& trace, const DumpRequest& request,
          const std::function<void(std::string_view)>& write) {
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
