#include <zstd.h>

#include "core/storage/codec.hpp"
#include "core/storage/packing.hpp"

namespace mpitap::storage {

using namespace packing;

namespace {

[[noreturn]] void refuse() { throw Error(ErrorKind::damaged, "a block's events do not decode"); }

}  // namespace

struct Decoder::State {
    std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> zstd{ZSTD_createDCtx(), ZSTD_freeDCtx};
    std::array<Bytes, column_count> columns;
    Context context;

    /// Zeroes follow each column, so that one check for each record keeps reads inside it.
    static constexpr std::size_t padding = 96;

    PackedHeader unpack(std::string_view packed) {
        PackedHeader header;
        if (packed.size() < sizeof header) {
            refuse();
        }
        std::memcpy(&header, packed.data(), sizeof header);
        packed.remove_prefix(sizeof header);
        check_record_count(header.records);
        for (std::size_t column = 0; column < column_count; ++column) {
            const std::size_t raw = header.raw_bytes[column];
            const std::size_t size = header.packed_bytes[column];
            if (raw > header.records * worst_bytes[column] || size > packed.size()) {
                refuse();
            }
            std::uint8_t* const out = columns[column].reserve(raw + padding);
            if (ZSTD_decompressDCtx(zstd.get(), out, raw, packed.data(), size) != raw) {
                refuse();
            }
            std::memset(out + raw, 0, padding);
            packed.remove_prefix(size);
        }
        if (header.raw_bytes[shapes] < 2UL * header.records) {
            refuse();
        }
        return header;
    }

    template <bool one_stream>
    void decode(const PackedHeader& header, Batch& batch) {
        Cursors in{columns[shapes].data(), columns[values].data(), columns[times].data(),
                   columns[streams].data()};
        const auto end_of = [&](ColumnId column) {
            return columns[column].data() + header.raw_bytes[column];
        };
        const Cursors ends{end_of(shapes), end_of(values), end_of(times), end_of(streams)};
        context.reset();
        batch.records.resize(header.records);
        batch.events.resize(header.records);
        Event* next_event = batch.events.data();
        Event event;
        std::span<const Record> last;
        std::uint32_t site = no_site;
        std::uint64_t base = 0;
        for (Record& record : batch.records) {
            const std::uint64_t site_or_part = take(in[shapes]);
            const bool is_head = site_or_part != 0;
            if (is_head) {
                event = {&record, 0, event.rank, 0};
                if constexpr (!one_stream) {
                    const std::uint64_t stream = take(in[streams]);
                    event.rank = add_zigzag(event.rank, stream >> 1U);
                    event.thread = (stream & 1U) != 0 ? take(in[streams]) : 0;
                }
                *next_event++ = event;
                site = static_cast<std::uint32_t>(site_or_part - 1);
                last = context.exchange(event, site);
                take_fields(record, last[0], context.last_request(event), in);
                base = take_times(record, base, one_stream, in[times]);
            } else {
                if (event.head == nullptr) {
                    refuse();
                }
                context.count_part(event, site);
                const std::size_t position = ++next_event[-1].part_count;
                take_fields(record, predict_part(last, &record, position),
                            context.last_request(event), in);
                record.start = record.end = 0;
            }
            if (!record.is_known() || is_head != (record.part == Part::head) ||
                in[shapes] > ends[shapes] || in[values] > ends[values] || in[times] > ends[times] ||
                in[streams] > ends[streams]) {
                refuse();
            }
        }
        batch.events.resize(static_cast<std::size_t>(next_event - batch.events.data()));
    }
};

Decoder::Decoder() : state_(std::make_unique<State>()) {
    if (!state_->zstd) {
        throw std::bad_alloc();
    }
}

Decoder::~Decoder() = default;

void Decoder::decode(std::string_view packed, Batch& batch) {
    const PackedHeader header = state_->unpack(packed);
    if (header.raw_bytes[streams] == 0) {
        state_->decode<true>(header, batch);
    } else {
        state_->decode<false>(header, batch);
    }
}

}  // namespace mpitap::storage
