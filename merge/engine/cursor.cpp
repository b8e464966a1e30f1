#include "merge/engine/cursor.hpp"

#include <algorithm>
#include <utility>

#include "core/storage/merged_file.hpp"
#include "core/storage/rank_file.hpp"
#include "core/support/error.hpp"

namespace mpitap::engine {
namespace {

template <typename Value, typename Index>
Value looked_up(const std::vector<Value>& table, Index index, Value otherwise) {
    return static_cast<std::size_t>(index) < table.size() ? table[index] : otherwise;
}

}  // namespace

Cursor::Cursor(const Source& source, Reading& reading) : source_(&source), reading_(&reading) {
    const Window window = reading.window;
    const auto first = std::partition_point(
        source.blocks.begin(), source.blocks.end(),
        [&](const discover::Block& block) { return block.last_ns < window.from_ns; });
    blocks_ = {first,
               std::partition_point(first, source.blocks.end(), [&](const discover::Block& block) {
                   return block.first_ns <= window.to_ns;
               })};
}

std::uint64_t Cursor::load() {
    const Window window = reading_->window;
    while (!blocks_.empty()) {
        const discover::Block& block = blocks_.front();
        const std::string_view bytes = take_bytes();
        if (!decode(block, bytes)) {
            reading_->notes.bad_blocks.push_back({source_->rank, source_->thread, block});
            continue;
        }
        const std::span<const Event> events = std::span(batch_.events).subspan(block.repeated);
        next_ =
            std::partition_point(events.data(), events.data() + events.size(),
                                 [&](const Event& event) { return event->start < window.from_ns; });
        end_ = std::partition_point(next_, events.data() + events.size(), [&](const Event& event) {
            return event->start <= window.to_ns;
        });
        if (next_ != end_) {
            return (*next_)->start;
        }
    }
    if (source_->rank != absent && latest_ns_ != 0) {
        reading_->notes.latest_times.push_back({source_->rank, latest_ns_});
    }
    batch_ = {};
    return exhausted;
}

/// Opening a file is slow on a parallel file system, so each time several blocks are fetched.
std::string_view Cursor::take_bytes() {
    const discover::Block& first = blocks_.front();
    if (taken_ == fetched_.size()) {
        const File file(reading_->plan.files[first.file]);
        thread_local std::string buffer;
        fetched_.clear();
        taken_ = 0;
        for (const discover::Block& block : blocks_) {
            if (&block != &first && (block.file != first.file ||
                                     fetched_.size() + block.bytes > reading_->read_ahead_bytes)) {
                break;
            }
            const std::size_t size = fetched_.size() + block.bytes;
            fetched_.append(file.read(block.offset, block.bytes, buffer)).resize(size);
        }
    }
    blocks_ = blocks_.subspan(1);
    return std::string_view(fetched_).substr(std::exchange(taken_, taken_ + first.bytes),
                                             first.bytes);
}

bool Cursor::decode(const discover::Block& block, std::string_view bytes) {
    try {
        if (source_->rank == absent) {
            storage::decode_chunk(bytes, reading_->decoder, batch_);
            return true;
        }
        if (storage::decode_block(bytes, reading_->decoder, batch_).events != block.events) {
            return false;
        }
    } catch (const Error& error) {
        if (source_->rank == absent) {
            throw Error(ErrorKind::system, reading_->plan.files[block.file] +
                                               " does not read back as it was written; merge "
                                               "onto another disk");
        }
        return false;
    }
    translate(block, std::span(batch_.events).subspan(block.repeated));
    return true;
}

void Cursor::translate(const discover::Block& block, std::span<Event> events) {
    const Plan& plan = reading_->plan;
    const std::int32_t rank = source_->rank;
    const std::uint32_t thread = source_->thread;
    const Translation& translation = plan.translations[rank];
    const clocks::Conversion& convert = plan.conversions[translation.host];
    std::int64_t start = block.first_ns;
    std::int64_t latest = latest_ns_;
    for (Event& event : events) {
        event.rank = rank;
        event.thread = thread;
        const std::span<Record> records(const_cast<Record*>(event.head), event.part_count + 1UL);
        for (Record& record : records) {
            record.site = looked_up(translation.sites, record.site, no_site);
            translate_peer(plan, translation, rank, record.comm, record.peer);
        }
        // The counters of two cores may differ a little, and a thread moves between them.
        Record& head = records.front();
        head.start = start = std::clamp(convert(head.start), start, block.last_ns);
        const std::int64_t end = head.returned() ? std::max(convert(head.end), start) : start;
        head.end = head.returned() ? end : never;
        latest = std::max(latest, end);
        if (head.is(flags::folded)) [[unlikely]] {
            head.sent_bytes = std::max<std::int64_t>(head.repeats(), 0);
            head.received_bytes = std::min(convert.duration(head.inside()), head.end - start);
        }
        if (head.is_annotation()) [[unlikely]] {
            head.tag = looked_up(translation.names, head.tag, lost_name);
        }
    }
    latest_ns_ = latest;
}

}  // namespace mpitap::engine
