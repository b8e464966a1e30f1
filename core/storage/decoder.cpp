#include <zstd.h>

#include <utility>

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

    template <Order order>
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
        TimeBase base;
        std::uint64_t rank_start = 0;
        for (Record& record : batch.records) {
            const std::uint64_t site_or_part = take(in[shapes]);
            const bool is_head = site_or_part != 0;
            if (is_head) {
                const Event previous = std::exchange(event, {&record, 0, event.rank, 0});
                if constexpr (order != Order::one_stream) {
                    const std::uint64_t stream = take(in[streams]);
                    event.rank = add_zigzag(event.rank, stream >> 1U);
                    event.thread = (stream & 1U) != 0 ? take(in[streams]) : 0;
                    if (order == Order::by_rank && event.rank != previous.rank) [[unlikely]] {
                        std::uint8_t* ahead = in[times];
                        const std::uint64_t change = take_jittery(ahead);
                        rank_start = add_zigzag(rank_start, change);
                        base.end = rank_start - change;
                    } else if (order == Order::by_start || event.thread != previous.thread)
                        [[unlikely]] {
                        base.end = base.start;
                    }
                }
                *next_event++ = event;
                site = static_cast<std::uint32_t>(site_or_part - 1);
                last = context.exchange(event, site);
                take_fields(record, last[0], context.last_request(event), in);
                base = take_times(record, base.end, in[times]);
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

void Decoder::decode(std::string_view packed, Batch& batch, Order order) {
    const PackedHeader header = state_->unpack(packed);
    if (order == Order::one_stream) {
        state_->decode<Order::one_stream>(header, batch);
    } else if (order == Order::by_rank) {
        state_->decode<Order::by_rank>(header, batch);
    } else {
        state_->decode<Order::by_start>(header, batch);
    }
}

NumberReader Decoder::take_column(std::string_view& packed, std::string* buffer) {
    std::array<std::uint32_t, 2> sizes{};
    if (packed.copy(reinterpret_cast<char*>(sizes.data()), sizeof sizes) != sizeof sizes) {
        refuse();
    }
    const auto [raw, size] = sizes;
    if (raw > limits::column_bytes || size > packed.size() - sizeof sizes) {
        refuse();
    }
    const char* const in = packed.data() + sizeof sizes;
    packed.remove_prefix(sizeof sizes + size);
    if (buffer == nullptr) {
        return {};
    }
    buffer->resize(std::max(buffer->size(), raw + longest_entry_bytes));
    auto* const out = reinterpret_cast<std::uint8_t*>(buffer->data());
    if (ZSTD_decompressDCtx(state_->zstd.get(), out, raw, in, size) != raw) {
        refuse();
    }
    return {out, out + raw};
}

}  // namespace mpitap::storage
