#include "merge/viewer/page_data.hpp"

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <map>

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

std::string json_text(std::string_view text) { return render::json_string(printable(text)); }

/// A call that never returned keeps its own colour, and a nested one has no time of its own.
std::int64_t waited_in(const CallMark& mark) {
    const bool waits = mark.call.returned && !mark.call.nested && mark.awaited.partner.is_known();
    return waits ? timeline::waited_within(mark.call, mark.awaited, {}) : 0;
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

PageData::PageData(const Axes& axes)
    : axes_(axes), words_(axes.job, printable), places_(axes.job.sites.size()) {}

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
    member(name) << json_text(text);
}

void PageData::add_texts(std::string_view name, std::span<const std::string> texts) {
    member(name);
    list(texts, [&](const std::string& text) { out_ << json_text(text); });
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
    list(detail.windows, [&](const DetailWindow& detail_window) {
        row(detail_window.window.from_ns, detail_window.window.to_ns, detail_window.first_lane,
            detail_window.last_lane);
    });
    member("detail");
    marks(detail.marks);
}

void PageData::add_overview(const Overview* overview) {
    if (overview == nullptr) {
        member("overview") << "null";
        return;
    }
    member("overview") << "{\"bins\":" << overview->occupancy().bins() << R"(,"shares":")"
                       << base64(overview->shares()) << R"(","outliers":)";
    marks(overview->outliers());
    out_ << '}';
}

void PageData::marks(const Marks& marks) {
    std::vector<std::reference_wrapper<const CallMark>> waiting;
    std::copy_if(marks.calls.begin(), marks.calls.end(), std::back_inserter(waiting),
                 [](const CallMark& mark) { return waited_in(mark) > 0; });
    out_ << "{\"calls\":";
    list(marks.calls, [&](const CallMark& mark) { call(mark); });
    out_ << ",\n\"waits\":";
    list(waiting, [&](const CallMark& mark) { wait(mark); });
    out_ << ",\n\"blanks\":";
    list(marks.blanks, [&](const BlankMark& blank) {
        row(axes_.lanes.of(blank.rank, blank.thread), blank.window.from_ns,
            blank.window.length_ns());
    });
    out_ << ",\n\"regions\":";
    list(marks.regions, [&](const RegionMark& mark) {
        const index::RegionNode& region = axes_.trace.outline().regions[mark.region];
        row(mark.lane, mark.from_ns, mark.to_ns - mark.from_ns, region.depth - 1,
            string(words_[words_.of_name(region.name)]), mark.ended);
    });
    out_ << ",\n\"requests\":";
    list(marks.requests, [&](const RequestMark& mark) {
        const std::size_t name = string(info(mark.call).name);
        row(mark.lane, mark.from_ns, mark.to_ns == never ? -1 : mark.to_ns - mark.from_ns, name,
            place(mark.site), mark.request);
    });
    out_ << ",\n\"messages\":";
    list(marks.messages, [&](const MessageMark& message) {
        row(message.from_lane, message.from_ns, message.to_ns - message.from_ns, message.to_lane);
    });
    out_ << '}';
}

void PageData::call(const CallMark& mark) {
    const Event event{mark.records.data(), static_cast<std::uint32_t>(mark.records.size() - 1)};
    details_.clear();
    render::PlainFields sink(words_, details_);
    render::EventFields(words_, sink).details(event);
    if (mark.parts > event.part_count) {
        details_ << " and " << mark.parts - event.part_count << " more";
    }
    const timeline::TimedCall& call = mark.call;
    const std::size_t name = string(info(call.call).name);
    const std::size_t site = place(call.site);
    row(axes_.lanes.of(mark.rank, call.thread), call.start, call.end - call.start,
        call.nested ? 0 : call.inside_ns,
        call.returned ? timeline::category_of(call.call) : index::Category::unreturned, name, site,
        string(render::shortened(details_.view(), longest_details)));
}

void PageData::wait(const CallMark& mark) {
    const timeline::TimedCall& call = mark.call;
    row(axes_.lanes.of(mark.rank, call.thread), call.start,
        std::min(mark.awaited.partner.ready_ns, call.end) - call.start, waited_in(mark),
        timeline::category_of(call.call), string(name_of(timeline::wait_kind(mark.awaited))),
        mark.awaited.partner.rank);
}

std::size_t PageData::string(std::string_view text) {
    if (const auto known = string_numbers_.find(text); known != string_numbers_.end()) {
        return known->second;
    }
    const std::size_t number = strings_.size();
    return string_numbers_[strings_.emplace_back(text)] = number;
}

std::size_t PageData::place(std::uint32_t site) {
    if (!places_[site]) {
        const Site& where = axes_.job.sites[site];
        const bool adds_function =
            !where.function.empty() && !where.location.starts_with(where.function);
        places_[site] =
            string(adds_function ? where.location + " in " +
                                       render::shortened(where.function, longest_details / 2)
                                 : where.location);
    }
    return *places_[site];
}

std::string PageData::finish() {
    member("strings");
    list(strings_, [&](const std::string& text) { out_ << json_text(text); });
    return std::string((out_ << '}').view());
}

}  // namespace mpitap::viewer
