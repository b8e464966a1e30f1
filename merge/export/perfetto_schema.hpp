// The numbers of the fields that we write, from Perfetto's perfetto_trace.proto.
#pragma once

#include <cstdint>

namespace mpitap::exports::perfetto {

enum class File : std::uint32_t { packet = 1 };

enum class Packet : std::uint32_t {
    timestamp = 8,
    trusted_packet_sequence_id = 10,
    track_event = 11,
    interned_data = 12,
    sequence_flags = 13,
    track_descriptor = 60,
};

inline constexpr std::uint32_t incremental_state_cleared = 1;

enum class TrackDescriptor : std::uint32_t {
    uuid = 1,
    name = 2,
    parent_uuid = 5,
    child_ordering = 11,
    sibling_order_rank = 12,
};

inline constexpr std::int32_t explicit_ordering = 3;

enum class TrackEvent : std::uint32_t {
    debug_annotations = 4,
    type = 9,
    name_iid = 10,
    track_uuid = 11,
    flow_ids = 47,
    terminating_flow_ids = 48,
};

enum class EventType : std::int32_t { slice_begin = 1, slice_end = 2, instant = 3 };

enum class Annotation : std::uint32_t {
    name_iid = 1,
    bool_value = 2,
    int_value = 4,
    double_value = 5,
    dict_entries = 11,
    array_values = 12,
    string_value_iid = 17,
};

enum class InternedData : std::uint32_t {
    event_names = 2,
    debug_annotation_names = 3,
    debug_annotation_string_values = 29,
};

/// EventName, DebugAnnotationName and InternedString are alike.
enum class Interned : std::uint32_t { iid = 1, text = 2 };

}  // namespace mpitap::exports::perfetto
