// Packed form: a PackedHeader, then one zstd frame for each column that is not empty.
//
//   shapes   per record: its site + 1, or 0 for a part; a byte of the fields that differ from its
//            prediction; the change from its stream's last request, if it has one
//   values   the fields that differ
//   times    per event: the time since the last end of its stream, or since the last start if that
//            was another stream's, or for a rank's first the zigzagged time from the first of the
//            rank before; its duration + 1, or 0 if it never returned
//   streams  per event, if there are several streams: its change of rank, and its thread
//
// A head is predicted by the last head from its site, and a part by the part in the same place
// after that head, so a loop leaves only its times. Times and values are stored by put_jittery, and
// other numbers as LEB128 varints, zigzagged if they can be negative.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>

#include "core/model/limits.hpp"
#include "core/model/record.hpp"
#include "core/support/error.hpp"

namespace mpitap::storage::packing {

enum ColumnId : std::uint8_t { shapes, values, times, streams, column_count };

/// The most that one record adds to each column.
inline constexpr std::array<std::size_t, column_count> worst_bytes{16, 64, 24, 10};

struct PackedHeader {
    std::uint32_t records = 0;
    std::array<std::uint32_t, column_count> raw_bytes{};
    std::array<std::uint32_t, column_count> packed_bytes{};
};

enum Changed : std::uint8_t {
    has_request = 1,
    changed_sent = 2,
    changed_received = 4,
    changed_peer = 8,
    changed_tag = 16,
    changed_comm = 32,
    changed_site = 64,
    changed_traits = 128,
};

inline std::uint64_t word_at(const Record& record, std::size_t offset) {
    std::uint64_t word = 0;
    std::memcpy(&word, reinterpret_cast<const char*>(&record) + offset, sizeof word);
    return word;
}

/// The fields from `call` on, as one number.
inline std::uint64_t traits_of(const Record& record) {
    return word_at(record, offsetof(Record, call));
}

/// In anything but the times and the request.
[[gnu::always_inline]] inline bool differ_in_values(const Record& left, const Record& right) {
    const auto difference = [&](std::size_t offset) {
        return word_at(left, offset) ^ word_at(right, offset);
    };
    return (difference(offsetof(Record, sent_bytes)) |
            difference(offsetof(Record, received_bytes)) | difference(offsetof(Record, peer)) |
            difference(offsetof(Record, comm)) | difference(offsetof(Record, call))) != 0;
}

static_assert(offsetof(Record, call) + sizeof(std::uint64_t) == sizeof(Record));

// Differences wrap, so that any value at all survives the round trip.
template <typename Number>
std::uint64_t zigzag_difference(Number value, Number base) {
    const std::uint64_t difference =
        static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(base);
    return difference << 1U ^ (0 - (difference >> 63U));
}

template <typename Number>
Number add_zigzag(Number base, std::uint64_t code) {
    return static_cast<Number>(static_cast<std::uint64_t>(base) + (code >> 1U ^ (0 - (code & 1U))));
}

/// What the encoder and the decoder both remember of the records so far.
class Context {
public:
    void reset() {
        heads_.fill({&blank, 0});
        requests_.fill(no_request);
    }

    /// The last event from this site, which `event` is about to replace.
    std::span<const Record> exchange(const Event& event, std::uint32_t site) {
        Head& slot = slot_for(event, site);
        const std::span<const Record> last(slot.record, slot.parts + 1UL);
        slot = {event.head, event.part_count};
        return last;
    }

    /// For a decoder, which learns of the parts only after the head.
    void count_part(const Event& event, std::uint32_t site) { ++slot_for(event, site).parts; }

    std::uint64_t& last_request(const Event& event) {
        return requests_[stream_of(event) % requests_.size()];
    }

private:
    struct Head {
        const Record* record;
        std::uint32_t parts;
    };

    static constexpr Record blank{};
    static constexpr std::uint32_t few_streams = 16;

    static std::uint32_t stream_of(const Event& event) {
        return static_cast<std::uint32_t>(event.rank) + event.thread * 5;
    }

    /// Among few ranks each has its own habits; among many, ranks predict each other.
    Head& slot_for(const Event& event, std::uint32_t site) {
        const std::uint32_t stream = stream_of(event);
        return heads_[(site + (stream < few_streams ? stream * 67 : 0)) % heads_.size()];
    }

    std::array<Head, 1024> heads_{};
    std::array<std::uint64_t, 1024> requests_{};
};

/// Uninitialised, so that only the pages in use are resident.
class Bytes {
public:
    std::uint8_t* reserve(std::size_t bytes) {
        // Gives back the memory of one enormous block.
        if (bytes > capacity_ || capacity_ > std::max<std::size_t>(bytes * 8, 1U << 23)) {
            bytes_.reset(new std::uint8_t[bytes]);
            capacity_ = bytes;
        }
        return bytes_.get();
    }

    [[nodiscard]] std::uint8_t* data() const { return bytes_.get(); }

private:
    std::unique_ptr<std::uint8_t[]> bytes_;
    std::size_t capacity_ = 0;
};

using Cursors = std::array<std::uint8_t*, column_count>;

[[gnu::always_inline]] inline void put(std::uint8_t*& out, std::uint64_t number) {
    while (number >= 0x80)
        [[unlikely]] {
            *out++ = static_cast<std::uint8_t>(number | 0x80U);
            number >>= 7U;
        }
    *out++ = static_cast<std::uint8_t>(number);
}

[[gnu::always_inline]] inline std::uint64_t take(std::uint8_t*& in) {
    std::uint64_t number = *in++;
    if (number < 0x80) [[likely]] {
        return number;
    }
    number &= 0x7fU;
    for (unsigned shift = 7; shift < 64; shift += 7) {
        const std::uint64_t byte = *in++;
        number |= (byte & 0x7fU) << shift;
        if (byte < 0x80) {
            break;
        }
    }
    return number;
}

// Whether a number that jitters needs one byte or two cannot be predicted, so its lowest bit says
// which, and there is no branch. A larger one is `escape` and then a varint.
inline constexpr std::uint16_t escape = 0xffff;

[[gnu::always_inline]] inline void put_jittery(std::uint8_t*& out, std::uint64_t number) {
    if (number < escape / 2) [[likely]] {
        const std::uint64_t is_long = (number + 0x7f80) >> 15U;  // a comparison becomes a branch
        const auto code = static_cast<std::uint16_t>(number * 2 + is_long);
        std::memcpy(out, &code, sizeof code);
        out += 1 + is_long;
    } else {
        std::memcpy(out, &escape, sizeof escape);
        out += sizeof escape;
        put(out, number);
    }
}

[[gnu::always_inline]] inline std::uint64_t take_jittery(std::uint8_t*& in) {
    std::uint16_t code = 0;
    std::memcpy(&code, in, sizeof code);
    const unsigned is_long = code & 1U;
    in += 1 + is_long;
    return code == escape ? take(in) : (code & (0xffU | (0 - is_long))) >> 1U;
}

/// The fields that are stored only when they differ, in their stored order.
template <typename Left, typename Visit>
[[gnu::always_inline]] inline void each_value(Left& record, const Record& predicted, Visit visit) {
    visit(changed_sent, record.sent_bytes, predicted.sent_bytes);
    visit(changed_received, record.received_bytes, predicted.received_bytes);
    visit(changed_peer, record.peer, predicted.peer);
    visit(changed_tag, record.tag, predicted.tag);
    visit(changed_comm, record.comm, predicted.comm);
    visit(changed_site, record.site, predicted.site);
}

/// Special values are small and negative; this keeps them to a byte without doubling the others.
inline constexpr std::uint64_t bias = -unknown_peer;

template <typename Number>
std::uint64_t biased(Number value) {
    return static_cast<std::make_unsigned_t<Number>>(static_cast<std::uint64_t>(value) + bias);
}

[[gnu::always_inline]] inline void put_fields(const Record& record, const Record& predicted,
                                              std::uint64_t& last_request, Cursors& out) {
    unsigned changed = record.request != no_request ? has_request : 0;
    if (differ_in_values(record, predicted)) {
        each_value(
            record,
            predicted, [&](Changed bit, auto value, auto expected) __attribute__((always_inline)) {
                if (value != expected) {
                    changed |= bit;
                    put_jittery(out[values], biased(value));
                }
            });
        if (traits_of(record) != traits_of(predicted)) {
            changed |= changed_traits;
            put(out[values], traits_of(record));
        }
    }
    *out[shapes]++ = static_cast<std::uint8_t>(changed);
    if ((changed & has_request) != 0) {
        put(out[shapes], zigzag_difference(record.request, last_request));
        last_request = record.request;
    }
}

[[gnu::always_inline]] inline void take_fields(Record& record, const Record& predicted,
                                               std::uint64_t& last_request, Cursors& in) {
    const unsigned changed = *in[shapes]++;
    record = predicted;
    record.request = no_request;
    if ((changed & has_request) != 0) {
        record.request = last_request = add_zigzag(last_request, take(in[shapes]));
    }
    if (changed > has_request) {
        each_value(
            record,
            predicted, [&](Changed bit, auto& value, auto expected) __attribute__((always_inline)) {
                if ((changed & bit) != 0) {
                    value = static_cast<decltype(expected)>(take_jittery(in[values]) - bias);
                }
            });
        if ((changed & changed_traits) != 0) {
            const std::uint64_t traits = take(in[values]);
            std::memcpy(&record.call, &traits, sizeof traits);
        }
    }
}

[[gnu::always_inline]] inline const Record& predict_part(std::span<const Record> last_event,
                                                         const Record* part, std::size_t position) {
    return position < last_event.size() ? last_event[position] : part[-1];
}

/// What the next start is counted from: in one stream, calls mostly follow each other. Time that
/// runs backwards wraps around, and so merely takes more bytes.
struct TimeBase {
    std::uint64_t end = 0;  // or the start, if it never returned
    std::uint64_t start = 0;
};

[[gnu::always_inline]] inline TimeBase put_times(std::int64_t began, std::int64_t ended,
                                                 std::uint64_t base, std::uint8_t*& out) {
    const auto start = static_cast<std::uint64_t>(began);
    const auto end = static_cast<std::uint64_t>(std::max(began, ended));
    put_jittery(out, start - base);
    const bool returned = __builtin_expect(ended != never, true);
    put_jittery(out, returned ? end - start + 1 : 0);
    return {returned ? end : start, start};
}

[[gnu::always_inline]] inline TimeBase take_times(Record& head, std::uint64_t base,
                                                  std::uint8_t*& in) {
    const std::uint64_t start = base + take_jittery(in);
    const std::uint64_t length = take_jittery(in);
    const std::uint64_t end = start + length - 1;
    head.start = static_cast<std::int64_t>(start);
    head.end = length == 0 ? never : static_cast<std::int64_t>(end);
    return {length != 0 ? end : start, start};
}

inline void check_record_count(std::size_t records) {
    if (records > limits::block_records) {
        throw Error(ErrorKind::limit, "a block of " + std::to_string(records) +
                                          " records is past the limit of " +
                                          std::to_string(limits::block_records));
    }
}

}  // namespace mpitap::storage::packing
