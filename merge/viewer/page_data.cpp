#include "merge/viewer/page_data.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>

#include "core/support/text.hpp"
#include "merge/render/escape.hpp"
#include "merge/render/event_sinks.hpp"
#include "merge/render/render.hpp"
#include "merge/render/text_layout.hpp"

namespace mpitap::viewer {
namespace {

constexpr std::size_t most_table_bytes = 150'000;
/// The chart of time per rank needs every row of that table.
constexpr std::size_t most_rank_table_bytes = 1'500'000;
constexpr std::size_t longest_cell = 2000;
constexpr std::size_t longest_details = 240;
constexpr std::size_t most_matrix_blocks = 128;

/// Without padding, which browsers do not need.
std::string base64(const std::string& bytes) {
    namespace iterators = boost::archive::iterators;
    using Encoder = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
    return {Encoder(bytes.data()), Encoder(bytes.data() + bytes.size())};
}

/// Its text as the commands show it, and for a number its value too.
std::string json_cell(const Cell& cell, Unit unit) {
    std::string text = render::json_string(
        render::shortened(printable(render::readable(cell, unit)), longest_cell));
    const bool is_number =
        std::holds_alternative<std::int64_t>(cell) || std::holds_alternative<double>(cell);
    if (std::holds_alternative<std::monostate>(cell) || is_number) {
        return "[" + text + "," + render::json_value(cell) + "]";
    }
    return text;
}

}  // namespace

PageData::PageData(const Axes& axes) : axes_(axes), words_(axes.job, printable) {}

render::Buffer& PageData::member(std::string_view name) {
    return out_ << (out_.size() == 0 ? "{\"" : ",\n\"") << name << "\":";
}

template <typename Items, typename Write>
void PageData::list(const Items& items, const Write& write) {
    out_ << '[';
    std::string_view separator = "";
    for (const auto& item : items) {
        out_ << std::exchange(separator, ",");
        write(item);
    }
    out_ << ']';
}

template <typename... Numbers>
void PageData::row(Numbers... numbers) {
    list(std::array{static_cast<std::int64_t>(numbers)...},
         [&](std::int64_t number) { out_ << number; });
}

void PageData::add_text(std::string_view name, std::string_view text) {
    member(name) << render::json_string(printable(text));
}

void PageData::add_texts(std::string_view name, std::span<const std::string> texts) {
    member(name);
    list(texts, [&](const std::string& text) { out_ << render::json_string(printable(text)); });
}

void PageData::add_tables(std::string_view name, std::span<const Table> tables) {
    member(name);
    list(tables, [&](const Table& one) { table(one); });
}

void PageData::table(const Table& table) {
    constexpr std::array layouts{"rows", "fields", "sentences", "hidden"};
    out_ << "{\"key\":" << render::json_string(table.key)
         << ",\"title\":" << render::json_string(table.title)
         << ",\"empty\":" << render::json_string(table.when_empty) << R"(,"layout":")"
         << layouts.at(static_cast<std::size_t>(table.layout)) << R"(","columns":)";
    list(table.columns, [&](const Column& column) {
        out_ << "{\"key\":" << render::json_string(column.key)
             << ",\"title\":" << render::json_string(column.title) << '}';
    });
    const std::size_t limit =
        out_.size() + (table.key == "ranks" ? most_rank_table_bytes : most_table_bytes);
    std::size_t rows = 0;
    out_ << ",\"rows\":[";
    for (; table.layout != Layout::hidden && rows < table.rows.size() && out_.size() < limit;
         ++rows) {
        out_ << (rows == 0 ? "" : ",");
        list(table.columns, [&](const Column& column) {
            out_ << json_cell(table.rows[rows].at(&column - table.columns.data()), column.unit);
        });
    }
    out_ << "],\"omitted\":" << table.rows.size() - rows << '}';
}

void PageData::add_matrix(const std::vector<traffic::PairVolume>& pairs) {
    const std::size_t ranks = axes_.job.ranks.size();
    const std::size_t block = (ranks + most_matrix_blocks - 1) / most_matrix_blocks;
    std::map<std::pair<std::size_t, std::size_t>, traffic::Volume> cells;
    for (const traffic::PairVolume& pair : pairs) {
        traffic::Volume& cell = cells[{pair.from / block, pair.to / block}];
        cell.messages += pair.volume.messages;
        cell.bytes += pair.volume.bytes;
    }
    member("matrix") << "{\"ranks\":" << ranks << ",\"block\":" << block << ",\"cells\":";
    list(cells, [&](const auto& cell) {
        row(cell.first.first, cell.first.second, cell.second.messages, cell.second.bytes);
    });
    out_ << '}';
}

void PageData::add_axes(Window work, std::span<const waits::PathSegment> path) {
    member("window");
    row(axes_.window.from_ns, axes_.window.to_ns);
    member("work");
    row(work.from_ns, work.to_ns);
    member("lanes");
    list(axes_.lanes.all(), [&](const Lanes::Lane& lane) {
        out_ << "[\"" << lane.label << "\"," << lane.first_rank << ',' << lane.last_rank << ','
             << lane.threads << ']';
    });
    member("path");
    list(path, [&](const waits::PathSegment& segment) {
        row(axes_.lanes.has(segment.rank) ? std::int64_t{axes_.lanes.of(segment.rank, 0)} : -1,
            segment.from_ns, segment.to_ns, segment.mixed);
    });
}

void PageData::add_detail(const Detail& detail) {
    member("detailWindows");
    list(detail.detail_windows(), [&](const DetailWindow& detail_window) {
        row(detail_window.window.from_ns, detail_window.window.to_ns, detail_window.first_lane,
            detail_window.last_lane);
    });
    member("detail");
    marks(detail.marks(), detail.regions());
}

void PageData::add_overview(const CallOverview* calls, const WaitOverview& waits) {
    if (calls == nullptr) {
        member("overview") << "null";
        return;
    }
    member("overview") << "{\"bins\":" << calls->bins().count() << R"(,"shares":")"
                       << base64(packed_shares(axes_, calls->bins(), waits.bins()))
                       << R"(","outliers":)";
    Marks outliers = calls->outliers();
    outliers.waits = waits.outliers();
    marks(outliers, calls->regions());
    out_ << '}';
}

void PageData::marks(const Marks& marks, const timeline::RegionStacks& regions) {
    out_ << "{\"calls\":";
    list(marks.calls, [&](const CallMark& mark) { call(mark); });
    out_ << ",\n\"waits\":";
    list(marks.waits, [&](const WaitMark& wait) {
        const Span& span = wait.span;
        row(span.lane, span.from_ns, span.to_ns - span.from_ns, span.busy_ns, span.category,
            string(std::string(name_of(wait.kind))), wait.cause_rank);
    });
    out_ << ",\n\"blanks\":";
    list(marks.blanks,
         [&](const Span& span) { row(span.lane, span.from_ns, span.to_ns - span.from_ns); });
    out_ << ",\n\"regions\":";
    list(marks.regions, [&](const RegionMark& mark) {
        const timeline::RegionInstance& instance = mark.instance;
        row(mark.lane, instance.begin_ns, instance.end_ns - instance.begin_ns,
            regions.depth(instance.region) - 1, string(regions.name(instance.region)),
            instance.ended);
    });
    out_ << ",\n\"requests\":";
    list(marks.requests, [&](const RequestMark& mark) {
        const matching::Operation& request = mark.operation;
        const bool is_open = request.closing == matching::Closing::open;
        row(mark.lane, request.posting.start,
            is_open ? -1 : request.completion.end - request.posting.start,
            string(std::string(info(request.call).name)), place(request.site), request.request);
    });
    out_ << ",\n\"messages\":";
    list(marks.messages, [&](const MessageMark& message) {
        row(message.from_lane, message.from_ns, message.to_ns - message.from_ns, message.to_lane);
    });
    out_ << '}';
}

void PageData::call(const CallMark& call) {
    const Event event{call.records.data(), static_cast<std::uint32_t>(call.records.size() - 1)};
    details_.clear();
    render::PlainFields sink(words_, details_);
    render::EventFields(words_, sink).details(event);
    if (call.parts > event.part_count) {
        details_ << " and " << call.parts - event.part_count << " more";
    }
    const Span& span = call.span;
    row(span.lane, span.from_ns, span.to_ns - span.from_ns, span.busy_ns, span.category,
        string(std::string(info(event->call).name)), place(event->site),
        string(render::shortened(details_.view(), longest_details)));
}

std::size_t PageData::string(const std::string& text) {
    const auto [entry, is_new] = string_numbers_.try_emplace(text, strings_.size());
    if (is_new) {
        strings_.push_back(text);
    }
    return entry->second;
}

std::size_t PageData::place(std::uint32_t site) {
    const Site& where = axes_.job.sites[site];
    const bool adds_function =
        !where.function.empty() && !where.location.starts_with(where.function);
    return string(adds_function ? where.location + " in " +
                                      render::shortened(where.function, longest_details / 2)
                                : where.location);
}

std::string PageData::finish() {
    add_texts("strings", strings_);
    return std::string((out_ << '}').view());
}

}  // namespace mpitap::viewer
