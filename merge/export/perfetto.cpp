// Perfetto's protobuf: track events in one sequence, with every string interned at its start.
#include <fmt/core.h>

#include <optional>

#include "merge/export/perfetto_schema.hpp"
#include "merge/export/protobuf_buffer.hpp"
#include "merge/export/trace_events.hpp"
#include "merge/render/escape.hpp"
#include "merge/render/event_fields.hpp"

namespace mpitap::exports::perfetto {
namespace {

template <typename Fields>
using Message = protozero::basic_pbf_builder<render::Buffer, Fields>;

using Writer = protozero::basic_pbf_writer<render::Buffer>;

template <typename Field>
protozero::pbf_tag_type tag(Field field) {
    return static_cast<protozero::pbf_tag_type>(field);
}

/// Interned ids start at 1.
template <typename Number>
std::uint64_t iid(Number number) {
    return static_cast<std::uint64_t>(number) + 1;
}

/// An event's fields as debug annotations; see event_fields.hpp.
class Annotations {
public:
    /// `out` is where the event is being written.
    Annotations(Message<TrackEvent>& event, render::Buffer& out) : out_(out), event_(event) {}

    void number(render::Key key, std::int64_t value) { varint(key, Annotation::int_value, value); }
    void real(render::Key key, double value) {
        entry(key).add_double(tag(Annotation::double_value), value);
    }
    void word(render::Key key, render::Vocabulary::Word word) {
        varint(key, Annotation::string_value_iid, iid(word));
    }
    void flag(render::Key key) { varint(key, Annotation::bool_value, 1); }
    void begin_list(render::Key key) { list_.emplace(entry(key)); }
    void end_list() { list_.reset(); }
    void begin_item() { item_.emplace(*list_, tag(Annotation::array_values)); }
    void end_item() { item_.reset(); }

private:
    /// Most entries are of this kind, and their size fits in a byte. protozero would move each into
    /// place, and if it is told the size beforehand, its assertions fail at the next field.
    [[gnu::flatten, gnu::noinline]] void varint(render::Key key, Annotation field,
                                                std::uint64_t value) {
        const auto put = [&](protozero::pbf_tag_type number, protozero::pbf_wire_type type,
                             std::uint64_t content) {
            protozero::add_varint_to_buffer(&out_, number << 3U | tag(type));
            protozero::add_varint_to_buffer(&out_, content);
        };
        put(key == render::Key::item ? tag(Annotation::array_values) : entry_tag(),
            protozero::pbf_wire_type::length_delimited, 0);
        const std::size_t first = out_.size();
        if (key != render::Key::item) {
            put(tag(Annotation::name_iid), protozero::pbf_wire_type::varint, iid(key));
        }
        put(tag(field), protozero::pbf_wire_type::varint, value);
        *out_.at(first - 1) = static_cast<char>(out_.size() - first);
    }

    Writer entry(render::Key key) {
        Writer entry(item_ ? *item_ : event_, entry_tag());
        entry.add_uint64(tag(Annotation::name_iid), iid(key));
        return entry;
    }

    [[nodiscard]] protozero::pbf_tag_type entry_tag() const {
        return item_ ? tag(Annotation::dict_entries) : tag(TrackEvent::debug_annotations);
    }

    render::Buffer& out_;
    Message<TrackEvent>& event_;
    std::optional<Writer> list_;
    std::optional<Writer> item_;
};

template <typename Fill>
void put_packet(render::Buffer& out, const Fill& fill) {
    Message<File> file(out);
    Message<Packet> packet(file, File::packet);
    packet.add_uint32(Packet::trusted_packet_sequence_id, 1);
    fill(packet);
}

template <typename Fill>
[[gnu::flatten]] void put_event(render::Buffer& out, EventType type, std::uint64_t track,
                                std::int64_t time, const Fill& fill) {
    put_packet(out, [&](Message<Packet>& packet) {
        packet.add_uint64(Packet::timestamp, static_cast<std::uint64_t>(time));
        Message<TrackEvent> event(packet, Packet::track_event);
        event.add_enum(TrackEvent::type, static_cast<std::int32_t>(type));
        event.add_uint64(TrackEvent::track_uuid, track);
        fill(event);
    });
}

void put_slice_end(render::Buffer& out, std::uint64_t track, std::int64_t time) {
    put_event(out, EventType::slice_end, track, time, [](Message<TrackEvent>&) {});
}

void put_track(render::Buffer& out, std::uint64_t uuid, const std::string& name,
               std::uint64_t parent, std::int32_t order) {
    put_packet(out, [&](Message<Packet>& packet) {
        Message<TrackDescriptor> track(packet, Packet::track_descriptor);
        track.add_uint64(TrackDescriptor::uuid, uuid);
        track.add_string(TrackDescriptor::name, name);
        track.add_enum(TrackDescriptor::child_ordering, explicit_ordering);
        if (parent != 0) {
            track.add_uint64(TrackDescriptor::parent_uuid, parent);
            track.add_int32(TrackDescriptor::sibling_order_rank, order);
        }
    });
}

class Export final : public TraceEventExport {
public:
    Export(const Trace& trace, const Selection& selection, const render::Write& write)
        : TraceEventExport(trace, selection, write),
          words_(job(), render::valid_utf8),
          requests_(job().ranks.size()) {
        render::Buffer out;
        put_packet(out, [&](Message<Packet>& packet) { intern_strings(packet); });
        put_track(out, root_uuid, "MPI ranks", 0, 0);
        write(out.view());
    }

private:
    /// The viewer shows sibling tracks of one name as one.
    struct RequestTracks {
        TrackPacker packer;
        std::vector<std::uint32_t> ids;
    };

    /// The ranks follow, and then their tracks.
    static constexpr std::uint64_t root_uuid = 1;

    Track track_for(const Operation& request, std::int64_t end) override {
        RequestTracks& tracks = requests_[request.rank];
        const std::uint32_t place = tracks.packer.place(request.posting.start, end);
        if (place == tracks.ids.size()) {
            tracks.ids.push_back(new_track(Track::requests).id);
        }
        return {tracks.ids[place], request.rank, Track::requests};
    }

    void format(const TraceEvent& what, render::Buffer& out) const override {
        const Track& track = what.track;
        const std::uint64_t rank_uuid = root_uuid + 1 + track.rank;
        const std::uint64_t uuid = root_uuid + 1 + job().ranks.size() + track.id;
        const auto put = [&](EventType type, render::Vocabulary::Word name, const auto& fill) {
            put_event(out, type, uuid, what.start, [&](Message<TrackEvent>& event) {
                event.add_uint64(TrackEvent::name_iid, iid(name));
                fill(event);
            });
        };
        switch (what.type) {
            case TraceEvent::Type::rank:
                return put_track(out, rank_uuid, fmt::format("rank {}", track.rank), root_uuid,
                                 track.rank);
            case TraceEvent::Type::track:
                return put_track(out, uuid, track.name(), rank_uuid,
                                 static_cast<std::int32_t>(track.thread));
            case TraceEvent::Type::call:
                put(EventType::slice_begin, render::Vocabulary::of(what.event->call),
                    [&](Message<TrackEvent>& event) { describe_call(what, event, out); });
                return put_slice_end(out, uuid, what.end);
            case TraceEvent::Type::request:
                put(EventType::slice_begin, render::Vocabulary::of(what.call),
                    [&](Message<TrackEvent>& event) {
                        Annotations(event, out)
                            .number(render::Key::request, static_cast<std::int64_t>(what.number));
                    });
                return put_slice_end(out, uuid, what.end);
            case TraceEvent::Type::enter:
                return put(EventType::slice_begin,
                           words_.of_name(static_cast<std::int32_t>(what.number)),
                           [](Message<TrackEvent>&) {});
            case TraceEvent::Type::leave:
                return put_slice_end(out, uuid, what.start);
            case TraceEvent::Type::arrival:
                return put(EventType::instant, message_word(), [&](Message<TrackEvent>& event) {
                    event.add_fixed64(TrackEvent::terminating_flow_ids, what.number);
                });
        }
    }

    void describe_call(const TraceEvent& call, Message<TrackEvent>& event,
                       render::Buffer& out) const {
        Annotations sink(event, out);
        render::EventFields fields(words_, sink);
        if (!call.event->returned()) {
            sink.word(render::Key::end_ns, render::Vocabulary::of_special(unknown_peer));
        }
        fields.site(*call.event.head);
        fields.details(call.event);
        for (const std::uint64_t flow : flows_from(call)) {
            event.add_fixed64(TrackEvent::flow_ids, flow);
        }
    }

    [[nodiscard]] render::Vocabulary::Word message_word() const { return words_.size(); }

    void intern_strings(Message<Packet>& packet) const {
        packet.add_uint32(Packet::sequence_flags, incremental_state_cleared);
        Message<InternedData> data(packet, Packet::interned_data);
        const auto intern = [&](InternedData table, std::uint64_t id, std::string_view text) {
            Message<Interned> entry(data, table);
            entry.add_uint64(Interned::iid, id);
            entry.add_string(Interned::text, text.data(), text.size());
        };
        for (render::Vocabulary::Word word = 0; word < words_.size(); ++word) {
            intern(InternedData::event_names, iid(word), words_[word]);
            intern(InternedData::debug_annotation_string_values, iid(word), words_[word]);
        }
        intern(InternedData::event_names, iid(message_word()), "message");
        for (std::size_t key = 0; key < render::key_names.size(); ++key) {
            intern(InternedData::debug_annotation_names, iid(key), render::key_names[key]);
        }
    }

    render::Vocabulary words_;
    std::vector<RequestTracks> requests_;  // by rank
};

}  // namespace
}  // namespace mpitap::exports::perfetto

mpitap::exports::Notices mpitap::exports::export_perfetto(const Trace& trace,
                                                          const Selection& selection,
                                                          const render::Write& write) {
    return perfetto::Export(trace, selection, write).run();
}
