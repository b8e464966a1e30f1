// Perfetto's protobuf: track events in one sequence, with every string interned at its start.
#include <fmt/core.h>

#include <protozero/pbf_builder.hpp>

#include "merge/export/by_slot.hpp"
#include "merge/export/exports.hpp"
#include "merge/export/perfetto_schema.hpp"
#include "merge/export/timeline.hpp"
#include "merge/render/escape.hpp"
#include "merge/render/event_fields.hpp"

namespace mpitap::perfetto {
namespace {

template <typename Fields>
using Message = protozero::pbf_builder<Fields>;

/// Interned ids start at 1.
template <typename Number>
std::uint64_t iid(Number number) {
    return static_cast<std::uint64_t>(number) + 1;
}

/// An event's fields as debug annotations; see event_fields.hpp.
class Annotations {
public:
    explicit Annotations(Message<TrackEvent>& event) : event_(event) {}

    void number(Key key, std::int64_t value) { entry(key).add_int64(Annotation::int_value, value); }
    void real(Key key, double value) { entry(key).add_double(Annotation::double_value, value); }
    void word(Key key, Vocabulary::Word word) {
        entry(key).add_uint64(Annotation::string_value_iid, iid(word));
    }
    void flag(Key key) { entry(key).add_bool(Annotation::bool_value, true); }
    void begin_list(Key key) { list_.emplace(entry(key)); }
    void end_list() { list_.reset(); }
    void begin_item() { item_.emplace(*list_, Annotation::array_values); }
    void end_item() { item_.reset(); }

private:
    Message<Annotation> entry(Key key) {
        if (key == Key::item) {
            return {*list_, Annotation::array_values};
        }
        Message<Annotation> entry =
            item_ ? Message<Annotation>(*item_, Annotation::dict_entries)
                  : Message<Annotation>(event_, TrackEvent::debug_annotations);
        entry.add_uint64(Annotation::name_iid, iid(key));
        return entry;
    }

    Message<TrackEvent>& event_;
    std::optional<Message<Annotation>> list_;
    std::optional<Message<Annotation>> item_;
};

class Export final : public Timeline {
public:
    Export(const Job& job, const Selection& selection, const Write& write)
        : Timeline(job, selection),
          write_(write),
          words_(job, valid_utf8),
          ranks_(job.ranks.size()) {
        intern_strings();
        root_ = describe_track(0, "MPI ranks", 0);
    }

    [[nodiscard]] unsigned wants() const override {
        return hears::steps | hears::messages | hears::completions;
    }

    void on_message(const Operation& send, const Operation& receive) override {
        if (const std::optional<std::int64_t> time = arrival(send, receive)) {
            const std::uint64_t track =
                uuids_[track_of(receive.rank, receive.completion.thread).id];
            add_event(EventType::instant, track, *time, [&](Message<TrackEvent>& event) {
                event.add_uint64(TrackEvent::name_iid, iid(message_word()));
                event.add_fixed64(TrackEvent::terminating_flow_ids, flows_[send]);
            });
        }
    }

    void finish(const MatchCounts& counts) override {
        Timeline::finish(counts);
        write_(out_);
    }

private:
    struct Rank {
        std::uint64_t uuid = 0;
        LanePacker requests;
        std::vector<std::uint64_t> request_tracks;
    };

    void add_track(const Track& track) override {
        uuids_.push_back(describe_track(rank_track(track.rank), track.name(),
                                        static_cast<std::int32_t>(track.thread)));
    }

    void add_call(const Track& track, const Step& step, std::int64_t end) override {
        const Event& call = step.event;
        add_slice(uuids_[track.id], call->start, end, [&](Message<TrackEvent>& event) {
            event.add_uint64(TrackEvent::name_iid, iid(Vocabulary::of(call->call)));
            Annotations sink(event);
            EventFields fields(words_, sink);
            if (!call->returned()) {
                sink.word(Key::end_ns, Vocabulary::of_special(unknown_peer));
            }
            fields.site(*call.head);
            fields.details(call);
            for (const Operation* operation : step.posted) {
                if (operation->side == Side::send) {
                    event.add_fixed64(TrackEvent::flow_ids, flows_[*operation] = ++last_flow_);
                }
            }
        });
    }

    void enter_region(const Track& track, std::int64_t time, std::int32_t name) override {
        add_event(EventType::slice_begin, uuids_[track.id], time, [&](Message<TrackEvent>& event) {
            event.add_uint64(TrackEvent::name_iid, iid(words_.of_name(name)));
        });
    }

    void leave_region(const Track& track, std::int64_t time, std::int32_t /*name*/) override {
        add_event(EventType::slice_end, uuids_[track.id], time, [](Message<TrackEvent>&) {});
    }

    void add_request(const Operation& operation, std::int64_t end) override {
        Rank& rank = ranks_[operation.rank];
        const std::uint32_t lane = rank.requests.place(operation.posting.start, end);
        if (lane == rank.request_tracks.size()) {
            // The viewer shows sibling tracks of one name as one.
            rank.request_tracks.push_back(describe_track(rank_track(operation.rank), "requests",
                                                         std::numeric_limits<std::int32_t>::max()));
        }
        add_slice(rank.request_tracks[lane], operation.posting.start, end,
                  [&](Message<TrackEvent>& event) {
                      event.add_uint64(TrackEvent::name_iid, iid(Vocabulary::of(operation.call)));
                      Annotations(event).number(Key::request,
                                                static_cast<std::int64_t>(operation.request));
                  });
    }

    template <typename Fill>
    void add_slice(std::uint64_t track, std::int64_t start, std::int64_t end, const Fill& fill) {
        add_event(EventType::slice_begin, track, start, fill);
        add_event(EventType::slice_end, track, end, [](Message<TrackEvent>&) {});
    }

    template <typename Fill>
    void add_event(EventType type, std::uint64_t track, std::int64_t time, const Fill& fill) {
        Message<Packet> packet = next_packet();
        packet.add_uint64(Packet::timestamp, static_cast<std::uint64_t>(time));
        Message<TrackEvent> event(packet, Packet::track_event);
        event.add_enum(TrackEvent::type, static_cast<std::int32_t>(type));
        event.add_uint64(TrackEvent::track_uuid, track);
        fill(event);
    }

    std::uint64_t rank_track(std::int32_t rank) {
        if (ranks_[rank].uuid == 0) {
            ranks_[rank].uuid = describe_track(root_, fmt::format("rank {}", rank), rank);
        }
        return ranks_[rank].uuid;
    }

    std::uint64_t describe_track(std::uint64_t parent, const std::string& name,
                                 std::int32_t order) {
        Message<Packet> packet = next_packet();
        Message<TrackDescriptor> track(packet, Packet::track_descriptor);
        track.add_uint64(TrackDescriptor::uuid, ++last_uuid_);
        track.add_string(TrackDescriptor::name, name);
        track.add_enum(TrackDescriptor::child_ordering, explicit_ordering);
        if (parent != 0) {
            track.add_uint64(TrackDescriptor::parent_uuid, parent);
            track.add_int32(TrackDescriptor::sibling_order_rank, order);
        }
        return last_uuid_;
    }

    [[nodiscard]] Vocabulary::Word message_word() const { return words_.size(); }

    void intern_strings() {
        Message<Packet> packet = next_packet();
        packet.add_uint32(Packet::sequence_flags, incremental_state_cleared);
        Message<InternedData> data(packet, Packet::interned_data);
        const auto intern = [&](InternedData table, std::uint64_t id, std::string_view text) {
            Message<Interned> entry(data, table);
            entry.add_uint64(Interned::iid, id);
            entry.add_string(Interned::text, text.data(), text.size());
        };
        for (Vocabulary::Word word = 0; word < words_.size(); ++word) {
            intern(InternedData::event_names, iid(word), words_[word]);
            intern(InternedData::debug_annotation_string_values, iid(word), words_[word]);
        }
        intern(InternedData::event_names, iid(message_word()), "message");
        for (std::size_t key = 0; key < key_names.size(); ++key) {
            intern(InternedData::debug_annotation_names, iid(key), key_names[key]);
        }
    }

    Message<Packet> next_packet() {
        if (out_.size() >= export_buffer_bytes) {
            write_(out_);
            out_.clear();
        }
        Message<Packet> packet(file_, File::packet);
        packet.add_uint32(Packet::trusted_packet_sequence_id, 1);
        return packet;
    }

    const Write& write_;
    Vocabulary words_;
    std::string out_;
    Message<File> file_{out_};
    std::vector<Rank> ranks_;
    std::vector<std::uint64_t> uuids_;  // by Track::id
    BySlot<std::uint64_t> flows_;
    std::uint64_t root_ = 0;
    std::uint64_t last_uuid_ = 0;
    std::uint64_t last_flow_ = 0;
};

}  // namespace
}  // namespace mpitap::perfetto

mpitap::Notices mpitap::export_perfetto(const Trace& trace, const Selection& selection,
                                        const Write& write) {
    return perfetto::Export(trace.job(), selection, write).run(trace);
}
