#include "core/timeline/reader.hpp"

#include <algorithm>
#include <memory>

namespace mpitap::timeline {
std::vector<Slice> slices_where(const Trace& trace,
                                const std::function<bool(const index::ChunkEntry&)>& is_wanted) {
    std::vector<Slice> slices;
    std::vector<std::uint32_t> all;
    const std::vector<index::ChunkEntry>& chunks = trace.outline().chunks;
    for (std::uint32_t number = 0; number < chunks.size(); ++number) {
        if (is_wanted(chunks[number])) {
            if (slices.empty() || slices.back().number != chunks[number].slice) {
                slices.push_back({chunks[number].slice, {}});
            }
            slices.back().chunks.push_back(number);
            all.push_back(number);
        }
    }
    trace.check(all);
    return slices;
}

std::vector<Slice> slices_of(const Trace& trace, const Scope& scope, bool all_ranks) {
    const Window window = scope.window();
    const std::size_t first = trace.outline().slice_at(window.from_ns);
    const std::size_t last = trace.outline().slice_at(window.to_ns);
    return slices_where(trace, [&](const index::ChunkEntry& chunk) {
        if ((chunk.slice < first && chunk.latest_ns < window.from_ns) ||
            (chunk.slice > last && chunk.earliest_ns > window.to_ns)) {
            return false;
        }
        bool has_rank = all_ranks && chunk.slice >= first && chunk.slice <= last;
        for (std::int32_t rank = chunk.first_rank; rank < chunk.end_rank() && !has_rank; ++rank) {
            has_rank = scope.has_rank(rank);
        }
        return has_rank;
    });
}

SliceReader::SliceReader(const Trace& trace, const Scope& scope, std::vector<Listener*> listeners)
    : trace_(trace),
      scope_(scope),
      listeners_(std::move(listeners)),
      decoder_({trace.job(), trace.outline().regions}),
      timeline_(trace.job(), trace.outline().regions,
                {[this](const RegionInstance& instance) {
                     for (Listener* listener : listeners_) {
                         listener->on_region(instance);
                     }
                 },
                 [this](const Operation& request) {
                     for (Listener* listener : listeners_) {
                         listener->on_unfinished(request);
                     }
                 }}) {
    for (const Listener* listener : listeners_) {
        needs_links_ = needs_links_ || listener->needs_links();
        needs_all_ranks_ = needs_all_ranks_ || listener->needs_all_ranks();
    }
}

bool SliceReader::is_wanted(std::int32_t rank) const {
    return trace_.job().ranks[rank].present && (needs_all_ranks_ || scope_.has_rank(rank));
}

void SliceReader::begin(std::int32_t rank, const index::ChunkEntry& chunk, RankState& state) {
    timeline_.begin(rank, trace_.outline().slice(chunk.slice), state);
    is_in_rank_ = true;
    for (Listener* listener : listeners_) {
        listener->begin_rank(timeline_);
    }
}

void SliceReader::end(std::span<const index::NextCall> next_calls) {
    timeline_.end();
    is_in_rank_ = false;
    for (Listener* listener : listeners_) {
        listener->end_rank(timeline_, next_calls);
    }
}

void SliceReader::read_rank(const index::ChunkEntry& chunk) {
    index::RankHead& head = decoder_.head();
    if (!is_wanted(head.rank)) {
        return;
    }
    if (head.rank < chunk.first_rank || head.rank >= chunk.end_rank() ||
        head.begins == is_in_rank_ || (is_in_rank_ && head.rank != timeline_.rank())) {
        throw Error(ErrorKind::damaged, "a chunk has the wrong ranks");
    }
    if (head.begins) {
        begin(head.rank, chunk, head.state);
    }
    timeline_.supply(decoder_.links());
    timeline_.supply(head.changes);
    for (const Event& event : decoder_.events()) {
        Step& step = timeline_.feed(event);
        step.selected = scope_.has(event.rank, step.call);
        for (Listener* listener : listeners_) {
            listener->on_step(step);
        }
    }
    if (head.ends) {
        end(head.next_calls);
    }
}

/// Its ranks' time still passes, and the job's gaps say that it is lost.
void SliceReader::read_lost(const index::ChunkEntry& chunk) {
    const Window slice = trace_.outline().slice(chunk.slice);
    for (std::int32_t rank = chunk.first_rank; rank < chunk.end_rank(); ++rank) {
        if (is_wanted(rank)) {
            const index::RankEntry& life = trace_.outline().ranks[rank];
            RankState state;
            state.running_since_ns = life.work_to_ns > slice.from_ns ? life.work_from_ns : never;
            begin(rank, chunk, state);
            end({});
        }
    }
}

void SliceReader::read(const Slice& slice) {
    for (const std::uint32_t number : slice.chunks) {
        const index::ChunkEntry& chunk = trace_.outline().chunks[number];
        const bool is_intact = trace_.read(number, needs_links_, decoder_, buffer_, [&] {
            while (decoder_.next_rank()) {
                read_rank(chunk);
            }
            for (Listener* listener : listeners_) {
                listener->end_block();
            }
        });
        if (is_in_rank_) {
            throw Error(ErrorKind::damaged, "a chunk ends inside a rank");
        }
        if (!is_intact) {
            read_lost(chunk);
        }
    }
}

void read_in_order(const Trace& trace, const Scope& scope, Listener& listener) {
    SliceReader reader(trace, scope, {&listener});
    for (const Slice& slice : slices_of(trace, scope, listener.needs_all_ranks())) {
        reader.read(slice);
    }
}

}  // namespace mpitap::timeline
