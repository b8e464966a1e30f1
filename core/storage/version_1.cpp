#include "core/storage/version_1.hpp"

#include <algorithm>

#include "core/storage/archive.hpp"
#include "core/storage/codec.hpp"
#include "core/storage/job_section.hpp"
#include "core/storage/merged_events.hpp"
#include "core/storage/sections.hpp"

namespace mpitap::storage {

template <typename Archive>
void serialize(Archive& archive, Version1File::Chunk& chunk, unsigned /*version*/) {
    archive::fields(archive, chunk.offset, chunk.bytes, chunk.events, chunk.records,
                    chunk.first_start, chunk.last_start, chunk.latest_end);
}

namespace {

using Chunk = Version1File::Chunk;

struct ChunkIndex {
    std::vector<Chunk> chunks;

    template <typename Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
        archive::fields(archive, chunks);
    }
};

struct Offsets {
    std::uint64_t index = 0;
    std::uint64_t job = 0;
};

/// Whether `next` makes sense, and comes after `previous` both in the file and in time.
bool can_follow(const Chunk& previous, const Chunk& next) {
    return next.offset >= previous.offset && next.offset - previous.offset >= previous.bytes &&
           next.first_start >= previous.last_start && next.last_start >= next.first_start &&
           next.last_start <= limits::latest_ns && next.bytes <= 2 * limits::block_bytes;
}

std::optional<std::vector<Chunk>> read_index(const File& file, std::uint64_t offset) {
    const std::uint64_t end = offset;
    ChunkIndex index;
    try {
        archive::load(read_frames(file, FrameType::index, offset).value_or(""), index);
    } catch (const Error&) {
        return std::nullopt;
    }
    Chunk previous;
    for (const Chunk& chunk : index.chunks) {
        if (!can_follow(std::exchange(previous, chunk), chunk)) {
            return std::nullopt;
        }
    }
    const bool fits = previous.offset <= end && previous.bytes <= end - previous.offset;
    return fits ? std::optional(std::move(index.chunks)) : std::nullopt;
}

bool decode_chunk(std::string_view bytes, const Job& job, Decoder& decoder, Batch& batch) {
    const std::optional<Frame> frame = read_frame(bytes);
    if (!frame || frame->type != FrameType::chunk) {
        return false;
    }
    try {
        decoder.decode(frame->payload, batch, Order::by_start);
    } catch (const Error&) {
        return false;
    }
    distances_to_peers(batch.events);
    const EventCheck check(job);
    std::int64_t start = 0;
    return !batch.events.empty() &&
           std::all_of(batch.events.begin(), batch.events.end(), [&](const Event& event) {
               return static_cast<std::uint32_t>(event.rank) < job.ranks.size() &&
                      event.thread < job.ranks[event.rank].threads &&
                      event->start >= std::exchange(start, event->start) && check.passes(event);
           });
}

void note_loss_on_all(const std::string& path, const LostStretch& lost, Job& job) {
    note_loss(path, lost, job);
    for (RankInfo& rank : job.ranks) {
        note_gap(lost.from_ns, lost.to_ns, rank);
    }
}

}  // namespace

Version1File::Version1File(const File& file) : file_(file) {
    std::optional<Job> job;
    std::optional<std::vector<Chunk>> chunks;
    if (const std::optional<std::string> trailer = read_trailer(file, sizeof(Offsets))) {
        Offsets offsets = array_from<Offsets>(*trailer).front();
        job = load_job(read_frames(file, FrameType::job, offsets.job));
        refuse_second_trace(file, offsets.job + sizeof(FrameHeader) + sizeof offsets);
        chunks = read_index(file, offsets.index);
    }
    if (std::uint64_t offset = preamble_bytes;
        !job && !(job = load_job(read_frames(file, FrameType::job, offset)))) {
        refuse_without_job(file);
    }
    job_ = std::move(*job);
    if (chunks) {
        chunks_ = std::move(*chunks);
    } else {
        find_chunks();
    }
}

/// Stands in for the index, as far as the chunks follow each other intact.
void Version1File::find_chunks() {
    Decoder decoder;
    Batch batch;
    std::string buffer;
    std::string_view bytes;
    std::uint64_t found = 0;
    std::uint64_t offset = preamble_bytes;
    for (; !(bytes = frame_bytes_at(file_, offset, buffer)).empty(); offset += bytes.size()) {
        if (read_frame_header(bytes)->type != FrameType::chunk) {
            continue;
        }
        if (!decode_chunk(bytes, job_, decoder, batch)) {
            break;
        }
        const Chunk chunk{.offset = offset,
                          .bytes = static_cast<std::uint32_t>(bytes.size()),
                          .events = static_cast<std::uint32_t>(batch.events.size()),
                          .first_start = batch.events.front()->start,
                          .last_start = batch.events.back()->start};
        if (!can_follow(chunks_.empty() ? Chunk() : chunks_.back(), chunk)) {
            break;
        }
        chunks_.push_back(chunk);
        found += chunk.events;
    }
    refuse_second_trace(file_, offset);
    if (found < job_.events) {
        note_loss_on_all(
            file_.path(),
            {chunks_.empty() ? 0 : chunks_.back().last_start, never, job_.events - found}, job_);
    } else {
        job_.troubles.push_back(file_.path() + " has lost its index, but no calls.");
    }
}

void Version1File::read(const std::function<void(std::span<const Event>)>& visit) {
    Decoder decoder;
    Batch batch;
    std::string buffer;
    std::vector<LostStretch> stretches;
    bool is_in_stretch = false;
    for (const Chunk& chunk : chunks_) {
        if (decode_chunk(file_.read(chunk.offset, chunk.bytes, buffer), job_, decoder, batch) &&
            batch.events.front()->start >= chunk.first_start &&
            batch.events.back()->start == chunk.last_start && batch.events.size() == chunk.events) {
            visit(batch.events);
            is_in_stretch = false;
            continue;
        }
        if (!std::exchange(is_in_stretch, true) && stretches.size() < most_lost_stretches) {
            stretches.push_back({chunk.first_start});
        }
        stretches.back().to_ns = chunk.last_start;
        stretches.back().events += chunk.events;
    }
    for (const LostStretch& stretch : stretches) {
        note_loss_on_all(file_.path(), stretch, job_);
    }
}

}  // namespace mpitap::storage
