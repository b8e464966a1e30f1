#include "merge/engine/cursor.hpp"

#include <algorithm>

#include "core/storage/rank_file.hpp"
#include "core/support/error.hpp"
#include "core/timeline/rank_timeline.hpp"

namespace mpitap::engine {
namespace {

template <typename Value, typename Index>
Value looked_up(std::span<const Value> table, Index index, Value otherwise) {
    return static_cast<std::size_t>(index) < table.size() ? table[index] : otherwise;
}

/// Turns a rank's communicator and its rank in it into the job's number and a world rank.
[[gnu::noinline]] void translate_peer(const Plan& plan, const Translation& translation,
                                      std::int32_t own_rank, Record& record) {
    const LocalComm local = looked_up<LocalComm>(translation.comms, record.comm, LocalComm());
    const std::int32_t peer = record.peer;
    record.comm = local.comm;
    if (peer >= 0) {
        if (local.comm == world_comm) [[likely]] {
            record.peer = peer < std::ssize(plan.ranks) ? peer : unknown_peer;
        } else {
            record.peer = local.comm == no_comm ? unknown_peer : plan.groups[local.peers].at(peer);
        }
    } else if (peer <= own_root) {
        record.peer = peer == own_root ? own_rank : unknown_peer;
    }
}

}  // namespace

/// Opening a file is slow on a parallel file system, so each time several blocks are fetched.
std::string_view StreamCursor::take_bytes() {
    const discover::Block& first = blocks_.front();
    if (taken_ == fetched_.size()) {
        const File file(reading_->plan.files[first.file]);
        fetched_.clear();
        taken_ = 0;
        for (const discover::Block& block : blocks_) {
            if (&block != &first && (block.file != first.file ||
                                     fetched_.size() + block.bytes > reading_->read_ahead_bytes)) {
                break;
            }
            const std::size_t size = fetched_.size() + block.bytes;
            fetched_.append(file.read(block.offset, block.bytes, reading_->buffer)).resize(size);
        }
    }
    blocks_ = blocks_.subspan(1);
    return std::string_view(fetched_).substr(std::exchange(taken_, taken_ + first.bytes),
                                             first.bytes);
}

void StreamCursor::translate(const discover::Block& block, std::span<Event> events) const {
    const Plan& plan = reading_->plan;
    const Translation& translation = plan.ranks[rank_].translation;
    const bool translates = !plan.is_translated;
    const std::int32_t rank = rank_;
    const std::uint32_t thread = stream_->thread;
    const std::int64_t last = block.last_ticks;
    const std::span<const std::uint32_t> sites = translation.sites;
    const bool has_world =
        looked_up<LocalComm>(translation.comms, world_comm, {}).comm == world_comm;
    const std::uint32_t plain_peers = has_world ? plan.ranks.size() - proc_null : 0;
    std::int64_t start = block.first_ticks;
    for (Event& event : events) {
        event.rank = rank;
        event.thread = thread;
        const std::span<Record> records(const_cast<Record*>(event.head), event.part_count + 1UL);
        // The counters of two cores may differ a little, and a thread moves between them.
        Record& head = records.front();
        head.start = start = std::clamp(head.start, start, last);
        head.end = std::max(head.end, start);
        if (translates) {
            for (Record& record : records) {
                record.site = looked_up(sites, record.site, no_site);
                // Most records have a peer in the world, or none, which stays as it is.
                if ((record.comm != world_comm ||
                     static_cast<std::uint32_t>(record.peer) - proc_null >= plain_peers) &&
                    (record.comm != no_comm || record.peer != absent)) {
                    translate_peer(plan, translation, rank, record);
                }
            }
            if (head.is_annotation()) [[unlikely]] {
                head.tag = looked_up<std::int32_t>(translation.names, head.tag, lost_name);
            }
        }
    }
}

void StreamCursor::load() {
    const discover::Block& block = blocks_.front();
    const std::string_view bytes = take_bytes();
    try {
        if (storage::decode_block(bytes, reading_->decoder, batch_).events != block.events) {
            throw BadBlock();
        }
    } catch (const Error&) {
        throw BadBlock();
    }
    const std::span<Event> events = std::span(batch_.events).subspan(block.repeated);
    translate(block, events);
    events_ = events;
}

void StreamCursor::skip(std::size_t events) {
    events_ = events_.subspan(events);
    position_ += events;
    if (is_done()) {
        batch_ = {};
        fetched_ = std::string();
    }
}

const index::NextCall& StreamCursor::next_call() {
    if (next_call_position_ && *next_call_position_ >= position_) {
        return next_call_;
    }
    std::uint64_t position = position_;
    const auto search = [&](std::span<const Event> events) {
        for (const Event& event : events) {
            if (timeline::divides_time(*event.head)) {
                next_call_ = {event.thread, event->start, {event->site, event->call}};
                next_call_position_ = position;
                return true;
            }
            ++position;
        }
        return false;
    };
    if (!search(events_)) {
        next_call_ = {};
        next_call_position_ = ~std::uint64_t{0};
        StreamCursor ahead(rank_, *stream_, *reading_);
        for (ahead.blocks_ = blocks_; !ahead.blocks_.empty();) {
            ahead.load();
            if (search(ahead.events_)) {
                break;
            }
        }
    }
    return next_call_;
}

RankCursor::RankCursor(std::int32_t rank, Reading& reading) {
    for (const Stream& stream : reading.plan.ranks[rank].streams) {
        if (!stream.blocks.empty()) {
            order_.emplace_back(stream.blocks.front().first_ticks, streams_.size());
            streams_.emplace_back(rank, stream, reading);
        }
    }
    std::make_heap(order_.begin(), order_.end(), std::greater());
}

void RankCursor::put_back() {
    std::pop_heap(order_.begin(), order_.end(), std::greater());
    if (const StreamCursor& stream = streams_[order_.back().second]; stream.is_done()) {
        order_.pop_back();
    } else {
        order_.back().first = stream.earliest();
        std::push_heap(order_.begin(), order_.end(), std::greater());
    }
}

std::span<const Event> RankCursor::events() {
    while (!order_.empty() && streams_[order_.front().second].events().empty()) {
        streams_[order_.front().second].load();
        put_back();
    }
    if (order_.size() < 2) {
        return order_.empty() ? std::span<const Event>() : streams_[order_.front().second].events();
    }
    const std::uint32_t own = order_.front().second;
    const auto rival = order_.size() == 2 ? order_[1] : std::min(order_[1], order_[2]);
    // A caller may take only a few, and would then have the rest looked through again.
    constexpr std::size_t most = 256;
    const std::span<const Event> events = streams_[own].events();
    std::size_t count = 1;
    while (count < std::min(events.size(), most) && std::pair(events[count]->start, own) < rival) {
        ++count;
    }
    return events.first(count);
}

void RankCursor::skip(std::size_t events) {
    streams_[order_.front().second].skip(events);
    put_back();
}

std::span<StreamCursor> RankCursor::streams_of(std::uint32_t thread) {
    const auto below = [&](std::uint32_t limit) {
        return std::partition_point(streams_.begin(), streams_.end(),
                                    [&](const StreamCursor& one) { return one.thread() < limit; });
    };
    return {below(thread), below(thread + 1)};
}

index::NextCall RankCursor::next_call(std::uint32_t thread) {
    index::NextCall first;
    for (StreamCursor& stream : streams_of(thread)) {
        first = stream.next_call().start_ns < first.start_ns ? stream.next_call() : first;
    }
    return first;
}

bool RankCursor::goes_on(std::uint32_t thread) {
    const std::span<StreamCursor> streams = streams_of(thread);
    return !std::all_of(streams.begin(), streams.end(), std::mem_fn(&StreamCursor::is_done));
}

}  // namespace mpitap::engine
