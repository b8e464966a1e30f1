#define ZSTD_STATIC_LINKING_ONLY  // for ZSTD_c_literalCompressionMode
#include <zstd.h>

#include <utility>

#include "core/storage/codec.hpp"
#include "core/storage/packing.hpp"
#include "core/support/hash.hpp"

namespace mpitap::storage {

using namespace packing;

struct Encoder::State {
    std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> zstd{ZSTD_createCCtx(), ZSTD_freeCCtx};
    std::array<Bytes, column_count> columns;
    Bytes packed;
    Context context;
    std::uint32_t event_count = 0;
    bool in_a_hurry = false;

    /// `next` gives one event after another, until they hold `records` records.
    template <bool one_stream, typename Next>
    std::string_view encode(std::size_t records, Next next) {
        check_record_count(records);
        // Indexed only by constants, so that the cursors stay in registers.
        const auto reserve = [&](ColumnId column) {
            return columns[column].reserve(records * worst_bytes[column] + 2);
        };
        Cursors out{reserve(shapes), reserve(values), reserve(times), reserve(streams)};
        context.reset();
        TimeBase base;
        std::uint64_t rank_start = 0;
        Event previous;
        std::uint32_t events = 0;
        for (std::size_t done = 0; done < records; ++events) {
            const Event event = next();
            const Record& head = *event.head;
            if constexpr (!one_stream) {
                put(out[streams], zigzag_difference(event.rank, previous.rank) << 1U |
                                      (event.thread != 0 ? 1U : 0U));
                if (event.thread != 0) {
                    put(out[streams], event.thread);
                }
                if (event.rank != previous.rank) [[unlikely]] {
                    const auto start = static_cast<std::uint64_t>(head.start);
                    base.end = start - zigzag_difference(start, std::exchange(rank_start, start));
                } else if (event.thread != previous.thread) [[unlikely]] {
                    base.end = base.start;
                }
                previous = event;
            }
            // Loaded first and stored last, so that no load waits to learn where the times go.
            const std::int64_t start = head.start;
            const std::int64_t end = head.end;

            const std::span<const Record> last = context.exchange(event, head.site);
            std::uint64_t& last_request = context.last_request(event);
            put(out[shapes], head.site + 1ULL);
            put_fields(head, last[0], last_request, out);
            for (std::size_t position = 1; position <= event.part_count; ++position) {
                const Record* part = event.head + position;
                *out[shapes]++ = 0;
                put_fields(*part, predict_part(last, part, position), last_request, out);
            }
            base = put_times(start, end, base.end, out[times]);
            done += event.part_count + 1UL;
        }
        event_count = events;
        // A rank whose times are this short makes calls so fast that coding them would be a tenth
        // of the overhead.
        in_a_hurry = one_stream && 2 * (out[times] - columns[times].data()) < 7L * events;
        return pack(records, {out[shapes], out[values], out[times], out[streams]});
    }

    std::string_view pack(std::size_t records, Cursors ends) {
        PackedHeader header{.records = static_cast<std::uint32_t>(records)};
        std::size_t capacity = sizeof header;
        for (std::size_t column = 0; column < column_count; ++column) {
            header.raw_bytes[column] = ends[column] - columns[column].data();
            capacity += ZSTD_compressBound(header.raw_bytes[column]);
        }
        std::uint8_t* const out = packed.reserve(capacity);
        std::size_t used = sizeof header;
        for (std::size_t column = 0; column < column_count; ++column) {
            if (header.raw_bytes[column] != 0) {
                header.packed_bytes[column] = compress(
                    column == times ? Column::noisy : Column::repetitive, columns[column].data(),
                    header.raw_bytes[column], out + used, capacity - used);
                used += header.packed_bytes[column];
            }
        }
        std::memcpy(out, &header, sizeof header);
        return {reinterpret_cast<const char*>(out), used};
    }

    std::size_t compress(Column column, const void* in, std::size_t bytes, void* out,
                         std::size_t capacity) const {
        // Times are noise: Huffman coding shrinks them, and a search for repeats only costs.
        constexpr int hardly_search = -1000;
        constexpr int search_briefly = -4;
        const bool is_time = column == Column::noisy;
        ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_compressionLevel,
                               is_time ? hardly_search : search_briefly);
        ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_minMatch, 7);
        ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_hashLog, is_time ? 6 : 12);
        ZSTD_CCtx_setParameter(zstd.get(), ZSTD_c_literalCompressionMode,
                               is_time && in_a_hurry ? ZSTD_ps_disable : ZSTD_ps_enable);
        const std::size_t size = ZSTD_compress2(zstd.get(), out, capacity, in, bytes);
        if (ZSTD_isError(size) != 0) {
            throw Error(ErrorKind::system,
                        std::string("cannot compress: ") + ZSTD_getErrorName(size));
        }
        return size;
    }
};

Encoder::Encoder() : state_(std::make_unique<State>()) {
    if (!state_->zstd) {
        throw std::bad_alloc();
    }
}

Encoder::~Encoder() = default;

std::string_view Encoder::encode(std::span<const Record> records) {
    const Record* const end = records.data() + records.size();
    return state_->encode<true>(records.size(), [next = records.data(), end]() mutable {
        Event event{next};
        while (++next != end && next->part != Part::head) {
            ++event.part_count;
        }
        return event;
    });
}

std::string_view Encoder::encode(std::span<const Event> events) {
    std::size_t records = events.size();
    for (const Event& event : events) {
        records += event.part_count;
    }
    return state_->encode<false>(records, [next = events.begin()]() mutable { return *next++; });
}

void Encoder::append_column(std::string& out, std::string_view bytes, Column column) {
    const std::size_t capacity = ZSTD_compressBound(bytes.size());
    std::uint8_t* const packed = state_->packed.reserve(capacity);
    const std::size_t size =
        bytes.empty() ? 0 : state_->compress(column, bytes.data(), bytes.size(), packed, capacity);
    const std::array<std::uint32_t, 2> sizes{static_cast<std::uint32_t>(bytes.size()),
                                             static_cast<std::uint32_t>(size)};
    out.append(bytes_of(sizes)).append(reinterpret_cast<const char*>(packed), size);
}

std::uint32_t Encoder::last_event_count() const { return state_->event_count; }

}  // namespace mpitap::storage
