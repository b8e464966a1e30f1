#include "merge/engine/slice.hpp"

#include <algorithm>
#include <bit>

namespace mpitap::engine {
namespace {

/// Finds the source with the least key; the first of them on a tie.
class Tournament {
public:
    explicit Tournament(std::size_t sources)
        : leaves_(std::bit_ceil(sources)), nodes_(2 * leaves_, {Cursor::exhausted, 0}) {}

    struct Entry {
        std::uint64_t key;
        std::uint64_t source;
    };

    /// Returns the new winner. Which source comes next cannot be predicted, so this has no branch
    /// on the keys.
    Entry replace(Entry entry) {
        for (std::size_t node = leaves_ + entry.source; node > 1; node /= 2) {
            nodes_[node] = entry;
            const Entry rival = nodes_[node ^ 1U];
            const std::uint64_t loses = 0 - std::uint64_t{rival.key < entry.key + (node & 1U)};
            entry.key = std::min(entry.key, rival.key);
            entry.source ^= (entry.source ^ rival.source) & loses;
        }
        return entry;
    }

private:
    std::size_t leaves_;
    std::vector<Entry> nodes_;
};

/// Gathers copies of events, since a cursor reuses the memory of its block.
class Chunker {
public:
    Chunker(std::size_t records, const Trace::Visitor& visit) : capacity_(records), visit_(visit) {}

    void add(const Event& event) {
        const std::size_t records = event.part_count + 1UL;
        if (used_records_ + records > records_.size() && !make_room(records)) [[unlikely]] {
            visit_({&event, 1});
            return;
        }
        Record* const head = &records_[used_records_];
        for (std::size_t record = 0; record < records; ++record) {
            head[record] = event.head[record];
        }
        events_[used_events_++] = {head, event.part_count, event.rank, event.thread};
        used_records_ += records;
    }

    void flush() {
        if (used_events_ != 0) {
            visit_({events_.data(), used_events_});
        }
        used_records_ = used_events_ = 0;
    }

private:
    bool make_room(std::size_t records) {
        flush();
        records_.resize(capacity_);
        events_.resize(capacity_);
        return records <= capacity_;
    }

    std::size_t capacity_;
    const Trace::Visitor& visit_;
    std::vector<Record> records_;
    std::vector<Event> events_;
    std::size_t used_records_ = 0;
    std::size_t used_events_ = 0;
};

}  // namespace

std::uint64_t resident_records(const Source& source) {
    std::uint32_t most = 0;
    for (const discover::Block& block : source.blocks) {
        most = std::max(most, block.records);
    }
    return most;
}

std::vector<Slice> cut_slices(const Slice& whole, const Sizes& sizes) {
    std::vector<std::pair<std::int64_t, std::uint32_t>> starts;
    std::uint64_t resident = 0;
    for (const Source& source : whole.sources) {
        resident += resident_records(source);
        for (const discover::Block& block : source.blocks) {
            if (block.first_ns >= whole.window.from_ns && block.first_ns <= whole.window.to_ns) {
                starts.emplace_back(block.first_ns, block.records);
            }
        }
    }
    std::sort(starts.begin(), starts.end());
    const std::uint64_t records = std::max(sizes.slice, resident * sizes.slice_per_resident);

    std::vector<Slice> slices{whole};
    std::uint64_t gathered = 0;
    for (const auto& [start, more] : starts) {
        if (gathered >= records && start > slices.back().window.from_ns) {
            slices.back().window.to_ns = start - 1;
            slices.push_back({whole.sources, {start, whole.window.to_ns}});
            gathered = 0;
        }
        gathered += more;
    }
    return slices;
}

DecodeNotes merge_slice(const Plan& plan, const Slice& slice, std::size_t chunk_records,
                        const Trace::Visitor& visit) {
    constexpr std::size_t read_ahead_bytes = 1U << 22;
    constexpr std::size_t fewest_shares = 16;
    Reading reading{plan, slice.window,
                    read_ahead_bytes / std::max(slice.sources.size(), fewest_shares)};
    std::vector<Cursor> cursors;
    cursors.reserve(slice.sources.size());
    Tournament tournament(slice.sources.size());
    Tournament::Entry next{Cursor::exhausted, 0};
    for (const Source& source : slice.sources) {
        const std::uint64_t key = cursors.emplace_back(source, reading).load();
        next = tournament.replace({key, cursors.size() - 1});
    }
    Chunker chunker(chunk_records, visit);
    while (next.key != Cursor::exhausted) {
        Cursor& cursor = cursors[next.source];
        chunker.add(cursor.event());
        next = tournament.replace({cursor.advance(), next.source});
    }
    chunker.flush();
    return std::move(reading.notes);
}

}  // namespace mpitap::engine
