#include "core/storage/merged_file.hpp"

#include <algorithm>
#include <cstring>

#include "core/storage/archive.hpp"
#include "core/storage/frame.hpp"
#include "core/storage/merged_file_checks.hpp"
#include "core/storage/rank_file.hpp"
#include "core/storage/vector_file.hpp"
#include "core/support/hash.hpp"

// Boost looks for these in the namespace of the type.
namespace mpitap::inline model {

using storage::archive::fields;

template <typename Archive>
void serialize(Archive& archive, Site& site, unsigned /*version*/) {
    fields(archive, site.location, site.function, site.file, site.line, site.module, site.caller);
}

template <typename Archive>
void serialize(Archive& archive, Comm& comm, unsigned /*version*/) {
    fields(archive, comm.kind, comm.parent, comm.members, comm.remote, comm.name);
}

template <typename Archive>
void serialize(Archive& archive, Host& host, unsigned /*version*/) {
    fields(archive, host.name, host.offset_ns, host.drift_ppm, host.fitted, host.maybe_earlier_ns,
           host.maybe_later_ns, host.violations);
}

template <typename Archive>
void serialize(Archive& archive, Gap& gap, unsigned /*version*/) {
    fields(archive, gap.thread, gap.from_ns, gap.to_ns, gap.events);
}

template <typename Archive>
void serialize(Archive& archive, RankInfo& rank, unsigned /*version*/) {
    fields(archive, rank.present);
    if (rank.present) {
        fields(archive, rank.selected, rank.running, rank.maybe_running, rank.host, rank.pid,
               rank.termination, rank.end_lost, rank.threads, rank.events, rank.first_ns,
               rank.last_ns, rank.gaps, rank.late_outcomes, rank.troubles);
    }
}

template <typename Archive>
void serialize(Archive& archive, Launch& launch, unsigned /*version*/) {
    fields(archive, launch.command, launch.exit_status, launch.end_ns);
    storage::archive::mask_loaded(archive, launch.command);
}

template <typename Archive>
void serialize(Archive& archive, Job& job, unsigned /*version*/) {
    fields(archive, job.id, job.command, job.mpi_version, job.level, job.start_wall_ns,
           job.duration_ns, job.events, job.launch, job.observed_ns, job.ranks, job.hosts,
           job.sites, job.comms, job.names, job.troubles);
    storage::archive::mask_loaded(archive, job.command);
}

}  // namespace mpitap::inline model

namespace mpitap::storage {
namespace {

using archive::fields;

struct Index {
    std::vector<ChunkEntry> chunks;

    template <typename Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
        fields(archive, chunks);
    }
};

struct Trailer {
    std::uint64_t index_offset = 0;
    std::uint64_t job_offset = 0;
};

template <typename Value>
void append_section(std::string& out, FrameType type, const Value& value) {
    std::string bytes;
    archive::save(value, bytes);
    for (std::size_t done = 0; done <= bytes.size(); done += section_frame_bytes) {
        append_frame(out, type, std::string_view(bytes).substr(done, section_frame_bytes));
    }
}

/// The bytes of the frame at `offset`; none if its header is damaged or the file ends inside it.
std::string_view frame_bytes_at(const File& file, std::uint64_t offset, std::string& buffer) {
    const std::uint64_t size = file.size();
    if (offset >= size) {
        return {};
    }
    const auto header = read_frame_header(file.read(offset, sizeof(FrameHeader), buffer));
    if (!header || sizeof(FrameHeader) + header->bytes > size - offset) {
        return {};
    }
    return file.read(offset, sizeof(FrameHeader) + header->bytes, buffer);
}

/// None if it is damaged.
template <typename Value>
std::optional<Value> read_section(const File& file, FrameType type, std::uint64_t offset) {
    std::string bytes;
    std::string buffer;
    for (bool more = true; more;) {
        const std::optional<Frame> frame = read_frame(frame_bytes_at(file, offset, buffer));
        if (!frame || frame->type != type) {
            return std::nullopt;
        }
        bytes.append(frame->payload);
        offset += frame->bytes();
        more = frame->payload.size() == section_frame_bytes;
    }
    try {
        Value value;
        archive::load(bytes, value);
        return value;
    } catch (const Error&) {
        return std::nullopt;
    }
}

std::optional<Job> read_job(const File& file, std::uint64_t offset) {
    std::optional<Job> job = read_section<Job>(file, FrameType::job, offset);
    return job && is_consistent(*job) ? std::move(job) : std::nullopt;
}

std::optional<Trailer> read_trailer(const File& file) {
    std::string buffer;
    // In a file shorter than a trailer this wraps round, and finds nothing.
    const std::uint64_t offset = file.size() - sizeof(FrameHeader) - sizeof(Trailer);
    const std::optional<Frame> frame = read_frame(frame_bytes_at(file, offset, buffer));
    if (!frame || frame->type != FrameType::trailer || frame->payload.size() != sizeof(Trailer)) {
        return std::nullopt;
    }
    Trailer trailer;
    std::memcpy(&trailer, frame->payload.data(), sizeof trailer);
    return trailer;
}

ChunkEntry describe_chunk(std::span<const Event> events, std::uint64_t offset, std::size_t bytes) {
    ChunkEntry entry{.offset = offset,
                     .bytes = static_cast<std::uint32_t>(bytes),
                     .events = static_cast<std::uint32_t>(events.size()),
                     .first_start = events.front()->start,
                     .last_start = events.back()->start};
    for (const Event& event : events) {
        entry.records += event.part_count + 1;
        entry.latest_end = std::max(entry.latest_end, event->end);
    }
    return entry;
}

/// Among many ranks the codec predicts one's calls from another's, and what they have in common is
/// the distance to their partners, or that the partner is rank 0. So that is what a chunk holds.
template <typename Change>
void change_peers(std::span<const Event> events, Change change) {
    constexpr std::int32_t first_changed_rank = 16;
    for (const Event& event : events) {
        if (event.rank >= first_changed_rank) {
            for (Record& record :
                 std::span(const_cast<Record*>(event.head), event.part_count + 1UL)) {
                const auto changed = static_cast<std::int32_t>(change(record.peer, event.rank));
                record.peer = record.peer > 0 ? changed : record.peer;
            }
        }
    }
}

std::uint32_t to_distance(std::uint32_t peer, std::uint32_t rank) {
    const std::uint32_t distance = peer - rank;
    return 1 + (distance << 1U ^ (0 - (distance >> 31U)));
}

std::uint32_t from_distance(std::uint32_t stored, std::uint32_t rank) {
    const std::uint32_t code = stored - 1;
    return rank + (code >> 1U ^ (0 - (code & 1U)));
}

/// Stands in for the index, as far as the chunks follow each other intact.
std::vector<ChunkEntry> find_chunks(const File& file) {
    std::vector<ChunkEntry> chunks;
    Decoder decoder;
    Batch batch;
    std::string buffer;
    std::string_view bytes;
    for (std::uint64_t offset = preamble_bytes;
         !(bytes = frame_bytes_at(file, offset, buffer)).empty(); offset += bytes.size()) {
        if (read_frame_header(bytes)->type != FrameType::chunk) {
            continue;
        }
        try {
            decode_chunk(bytes, decoder, batch);
        } catch (const Error&) {
            break;
        }
        const ChunkEntry entry = describe_chunk(batch.events, offset, bytes.size());
        if (!can_follow(chunks.empty() ? ChunkEntry() : chunks.back(), entry)) {
            break;
        }
        chunks.push_back(entry);
    }
    return chunks;
}

void check_preamble(const File& file) {
    std::string buffer;
    const std::string_view start = file.read(0, preamble_bytes, buffer);
    if (has_preamble(start, merged_file_magic, file.path())) {
        return;
    }
    const bool is_of_one_rank =
        start.starts_with(rank_file_magic) || start.starts_with(vector_file_magic);
    throw Error(
        ErrorKind::foreign,
        file.path() + (is_of_one_rank ? " holds only one rank; give its folder instead"
                       : start.empty()
                           ? " is empty; give a merged trace or a job's folder"
                           : " is not an mpitap trace; give a merged trace or a job's folder"));
}

}  // namespace

std::string merged_file_start(const Job& job) {
    std::string bytes = make_preamble(merged_file_magic);
    append_section(bytes, FrameType::job, job);
    return bytes;
}

ChunkEntry append_chunk(std::string& out, Encoder& encoder, std::span<const Event> events) {
    const std::size_t offset = out.size();
    change_peers(events, [](auto peer, auto rank) { return to_distance(peer, rank); });
    append_frame(out, FrameType::chunk, encoder.encode(events));
    return describe_chunk(events, offset, out.size() - offset);
}

std::string merged_file_end(const Job& job, const std::vector<ChunkEntry>& chunks,
                            std::uint64_t offset) {
    std::string bytes;
    append_section(bytes, FrameType::index, Index{chunks});
    const Trailer trailer{offset, offset + bytes.size()};
    append_section(bytes, FrameType::job, job);
    append_frame(bytes, FrameType::trailer, bytes_of(trailer));
    return bytes;
}

void decode_chunk(std::string_view bytes, Decoder& decoder, Batch& batch) {
    const std::optional<Frame> frame = read_frame(bytes);
    if (!frame || frame->type != FrameType::chunk) {
        throw Error(ErrorKind::damaged, "a chunk's checksum is wrong");
    }
    decoder.decode(frame->payload, batch);
    if (batch.events.empty()) {
        throw Error(ErrorKind::damaged, "a chunk is empty");
    }
    change_peers(batch.events, [](auto stored, auto rank) { return from_distance(stored, rank); });
}

MergedContents read_merged_contents(const File& file) {
    check_preamble(file);
    const std::optional<Trailer> trailer = read_trailer(file);
    std::optional<Job> job = trailer ? read_job(file, trailer->job_offset) : std::nullopt;
    if (!job && !(job = read_job(file, preamble_bytes))) {
        throw Error(ErrorKind::damaged,
                    file.path() +
                        " is cut or damaged where it describes the job; copy it again, "
                        "or merge the job's folder again");
    }
    if (trailer) {
        auto index = read_section<Index>(file, FrameType::index, trailer->index_offset);
        if (index && is_consistent(index->chunks, trailer->index_offset)) {
            return {std::move(*job), std::move(index->chunks)};
        }
    }
    return {std::move(*job), find_chunks(file), true};
}

}  // namespace mpitap::storage
