// Perfetto's protobuf: track events in one sequence, with every string interned at its start.
#include <fmt/core.h>

#include "merge/export/by_slot.hpp"
#include "merge/export/exports.hpp"
#include "merge/export/perfetto_schema.hpp"
#include "merge/export/protobuf_buffer.hpp"
#include "merge/export/tracks.hpp"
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
    explicit Annotations(Message<TrackEvent>& event) : event_(event) {}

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
    /// Saying the size beforehand saves moving the entry once it is known.
    [[gnu::flatten, gnu::noinline]] void varint(render::Key key, Annotation field,
                                                std::uint64_t value) {
        using protozero::length_of_varint;
        const int name_bytes = key == render::Key::item ? 0 : 1 + length_of_varint(iid(key));
        entry(key, name_bytes + length_of_varint(tag(field) << 3U) + length_of_varint(value))
            .add_uint64(tag(field), value);
    }

    Writer entry(render::Key key, std::size_t known_bytes = 0) {
        if (key == render::Key::item) {
            return {*list_, tag(Annotation::array_values), known_bytes};
        }
        Writer entry = item_ ? Writer(*item_, tag(Annotation::dict_entries), known_bytes)
                             : Writer(event_, tag(TrackEvent::debug_annotations), known_bytes);
        entry.add_uint64(tag(Annotation::name_iid), iid(key));
        return entry;
    }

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

class Export final : public TrackLayout {
public:
    Export(const Job& job, const Selection& selection, const render::Write& write)
        : TrackLayout(job, selection),
          words_(job, render::valid_utf8),
          out_(write),
          ranks_(job.ranks.size()) {
        out_.add([this](render::Buffer& out) {
            put_packet(out, [&](Message<Packet>& packet) { intern_strings(packet); });
        });
        root_ = describe_track(0, 0, [] { return "MPI ranks"; });
    }

    [[nodiscard]] unsigned wants() const override {
        return matching::hears::steps | matching::hears::messages | matching::hears::completions;
    }

    void on_message(const matching::Operation& send, const matching::Operation& receive) override {
        if (const std::optional<std::int64_t> time = arrival(send, receive)) {
            const std::uint64_t track =
                uuids_[track_of(receive.rank, receive.completion.thread).id];
            out_.add([=, this, arrived = *time, flow = flows_[send]](render::Buffer& out) {
                put_event(out, EventType::instant, track, arrived, [&](Message<TrackEvent>& event) {
                    event.add_uint64(TrackEvent::name_iid, iid(message_word()));
                    event.add_fixed64(TrackEvent::terminating_flow_ids, flow);
                });
            });
        }
    }

    void after_batch() override { out_.flush(); }

    void finish(const matching::MatchCounts& counts) override {
        TrackLayout::finish(counts);
        out_.flush();
    }

private:
    struct Rank {
        std::uint64_t uuid = 0;
        TrackPacker requests;
        std::vector<std::uint64_t> request_tracks;
    };

    void add_track(const Track& track) override {
        uuids_.push_back(describe_track(rank_track(track.rank),
                                        static_cast<std::int32_t>(track.thread),
                                        [track] { return track.name(); }));
    }

    void add_call(const Track& track, const matching::Step& step, std::int64_t end) override {
        const std::uint64_t first_flow = last_flow_ + 1;
        for (const matching::Operation* operation : step.posted) {
            if (operation->side == matching::Side::send) {
                flows_[*operation] = ++last_flow_;
            }
        }
        out_.add([=, this, call = step.event, uuid = uuids_[track.id],
                  last_flow = last_flow_](render::Buffer& out) {
            put_event(out, EventType::slice_begin, uuid, call->start,
                      [&](Message<TrackEvent>& event) {
                          describe_call(call, event);
                          for (std::uint64_t flow = first_flow; flow <= last_flow; ++flow) {
                              event.add_fixed64(TrackEvent::flow_ids, flow);
                          }
                      });
            put_slice_end(out, uuid, end);
        });
    }

    void describe_call(const Event& call, Message<TrackEvent>& event) const {
        event.add_uint64(TrackEvent::name_iid, iid(render::Vocabulary::of(call->call)));
        Annotations sink(event);
        render::EventFields fields(words_, sink);
        if (!call->returned()) {
            sink.word(render::Key::end_ns, render::Vocabulary::of_special(unknown_peer));
        }
        fields.site(*call.head);
        fields.details(call);
    }

    void enter_region(const Track& track, std::int64_t time, std::int32_t name) override {
        out_.add([time, uuid = uuids_[track.id], word = words_.of_name(name)](render::Buffer& out) {
            put_event(out, EventType::slice_begin, uuid, time, [&](Message<TrackEvent>& event) {
                event.add_uint64(TrackEvent::name_iid, iid(word));
            });
        });
    }

    void leave_region(const Track& track, std::int64_t time, std::int32_t /*name*/) override {
        out_.add([time, uuid = uuids_[track.id]](render::Buffer& out) {
            put_slice_end(out, uuid, time);
        });
    }

    void add_request(const matching::Operation& operation, std::int64_t end) override {
        Rank& rank = ranks_[operation.rank];
        const std::int64_t start = operation.posting.start;
        const std::uint32_t track = rank.requests.place(start, end);
        if (track == rank.request_tracks.size()) {
            // The viewer shows sibling tracks of one name as one.
            rank.request_tracks.push_back(describe_track(rank_track(operation.rank),
                                                         std::numeric_limits<std::int32_t>::max(),
                                                         [] { return "requests"; }));
        }
        out_.add([=, uuid = rank.request_tracks[track], call = operation.call,
                  request = static_cast<std::int64_t>(operation.request)](render::Buffer& out) {
            put_event(out, EventType::slice_begin, uuid, start, [&](Message<TrackEvent>& event) {
                event.add_uint64(TrackEvent::name_iid, iid(render::Vocabulary::of(call)));
                Annotations(event).number(render::Key::request, request);
            });
            put_slice_end(out, uuid, end);
        });
    }

    std::uint64_t rank_track(std::int32_t rank) {
        if (ranks_[rank].uuid == 0) {
            ranks_[rank].uuid =
                describe_track(root_, rank, [rank] { return fmt::format("rank {}", rank); });
        }
        return ranks_[rank].uuid;
    }

    template <typename Name>
    std::uint64_t describe_track(std::uint64_t parent, std::int32_t order, Name name) {
        out_.add([=, uuid = ++last_uuid_](render::Buffer& out) {
            put_packet(out, [&](Message<Packet>& packet) {
                Message<TrackDescriptor> track(packet, Packet::track_descriptor);
                track.add_uint64(TrackDescriptor::uuid, uuid);
                track.add_string(TrackDescriptor::name, name());
                track.add_enum(TrackDescriptor::child_ordering, explicit_ordering);
                if (parent != 0) {
                    track.add_uint64(TrackDescriptor::parent_uuid, parent);
                    track.add_int32(TrackDescriptor::sibling_order_rank, order);
                }
            });
        });
        return last_uuid_;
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
    render::Pieces out_;
    std::vector<Rank> ranks_;
    std::vector<std::uint64_t> uuids_;  // by Track::id
    BySlot<std::uint64_t> flows_;
    std::uint64_t root_ = 0;
    std::uint64_t last_uuid_ = 0;
    std::uint64_t last_flow_ = 0;
};

}  // namespace
}  // namespace mpitap::exports::perfetto

mpitap::exports::Notices mpitap::exports::export_perfetto(const Trace& trace,
                                                          const Selection& selection,
                                                          const render::Write& write) {
    return perfetto::Export(trace.job(), selection, write).run(trace);
}
