#include "core/index/trace.hpp"

#include <map>
#include <numeric>

#include "core/storage/job_section.hpp"
#include "core/storage/merged_events.hpp"
#include "core/support/message.hpp"

namespace mpitap::index {
namespace {

/// Visits the payloads of the frames, as far as they are intact. Returns whether all were.
template <typename Visit>
bool each_block(std::string_view bytes, const Visit& visit) {
    while (const std::optional<storage::Frame> frame = storage::read_frame(bytes)) {
        visit(frame->payload);
        bytes.remove_prefix(frame->bytes());
        if (bytes.empty()) {
            return true;
        }
    }
    return false;
}

}  // namespace

Trace::Trace(File file, Workers& workers) : file_(std::move(file)), workers_(&workers) {
    const storage::Directory directory(file_);
    std::optional<Job> job = storage::load_job(directory.read(storage::job_section));
    const auto chunks = directory.find(chunks_section);
    const auto levels = directory.find(levels_section);
    if (!job || !chunks || !levels) {
        storage::refuse_without_job(file_);
    }
    job_ = std::move(*job);
    chunks_offset_ = chunks->offset;
    levels_offset_ = levels->offset;
    outline_ = read_outline(directory, file_, job_);
    health_.resize(outline_.chunks.size());

    // What a cut file lacks is known without reading it.
    const std::uint64_t size = file_.size();
    std::vector<std::uint32_t> suspects;
    for (std::uint32_t number = 0; number < outline_.chunks.size(); ++number) {
        const ChunkEntry& chunk = outline_.chunks[number];
        if (size <= checked_at_once_bytes || chunks_offset_ + chunk.offset + chunk.bytes > size) {
            suspects.push_back(number);
        }
    }
    check(suspects);
}

std::string_view Trace::bytes_of(const ChunkEntry& chunk, std::string& buffer) const {
    const std::uint64_t size = file_.size();
    const bool is_there =
        chunks_offset_ <= size && chunk.offset + chunk.bytes <= size - chunks_offset_;
    return is_there ? file_.read(chunks_offset_ + chunk.offset, chunk.bytes, buffer) : "";
}

void Trace::check(std::span<const std::uint32_t> chunks) const {
    constexpr std::size_t chunks_per_task = 64;
    std::vector<std::uint32_t> unknown;
    std::copy_if(chunks.begin(), chunks.end(), std::back_inserter(unknown),
                 [&](std::uint32_t chunk) { return health_[chunk] == Health::unknown; });
    std::vector<std::uint32_t> lost;
    deal_tasks(
        *workers_, "", (unknown.size() + chunks_per_task - 1) / chunks_per_task,
        [&](std::size_t task) {
            const auto rest = std::span(unknown).subspan(task * chunks_per_task);
            std::vector<std::uint32_t> failed;
            std::string buffer;
            for (const std::uint32_t chunk : rest.first(std::min(rest.size(), chunks_per_task))) {
                if (!each_block(bytes_of(outline_.chunks[chunk], buffer), [](auto) {})) {
                    failed.push_back(chunk);
                }
            }
            return TaskResult{packed(failed)};
        },
        [&](std::size_t, std::string_view message) {
            const auto failed = unpacked<std::vector<std::uint32_t>>(message);
            lost.insert(lost.end(), failed.begin(), failed.end());
        });
    for (const std::uint32_t chunk : unknown) {
        health_[chunk] = Health::intact;
    }
    note_lost(lost);
}

void Trace::note_lost(std::span<const std::uint32_t> chunks) const {
    struct Loss {
        storage::LostStretch stretch;
        std::map<std::pair<std::int32_t, std::int32_t>, Window> ranks{};
    };
    std::vector<Loss> losses;
    for (const std::uint32_t number : chunks) {
        health_[number] = Health::lost;
        const ChunkEntry& chunk = outline_.chunks[number];
        const Window slice = outline_.slice(chunk.slice);
        if (losses.empty() || (slice.from_ns > losses.back().stretch.to_ns &&
                               losses.size() < storage::most_lost_stretches)) {
            losses.push_back({{slice.from_ns}});
        }
        Loss& loss = losses.back();
        loss.stretch.to_ns = slice.to_ns;
        loss.stretch.events += chunk.events;
        loss.ranks.try_emplace({chunk.first_rank, chunk.end_rank()}, slice).first->second.to_ns =
            slice.to_ns;
    }
    for (const Loss& loss : losses) {
        storage::note_loss(file_.path(), loss.stretch, job_);
        for (const auto& [ranks, window] : loss.ranks) {
            for (std::int32_t rank = ranks.first; rank < ranks.second; ++rank) {
                storage::note_gap(window.from_ns, window.to_ns, job_.ranks[rank]);
            }
        }
    }
}

bool Trace::read(std::uint32_t number, bool with_links, BlockDecoder& decoder, std::string& buffer,
                 const std::function<void()>& visit) const {
    if (health_[number] == Health::lost) {
        return false;
    }
    const ChunkEntry& chunk = outline_.chunks[number];
    try {
        if (each_block(bytes_of(chunk, buffer), [&](std::string_view payload) {
                decoder.decode(payload, outline_.slice(chunk.slice), with_links, sites_);
                visit();
            })) {
            return true;
        }
    } catch (const Error& error) {
        if (error.kind() != ErrorKind::damaged && error.kind() != ErrorKind::limit) {
            throw;
        }
        throw Error(error.kind(), file_.path() + " is damaged: " + error.what() +
                                      "; merge the job's folder again");
    }
    throw Error(ErrorKind::damaged, file_.path() + " changed while it was being read");
}

std::optional<DetailLevel> Trace::level(std::int32_t rank, std::int64_t bin_ns) const {
    const LevelEntry* best = nullptr;
    for (const LevelEntry& entry : outline_.levels) {
        if (rank >= entry.first_rank && rank < entry.first_rank + entry.ranks &&
            std::int64_t{1} << entry.shift <= bin_ns &&
            (best == nullptr || entry.shift > best->shift)) {
            best = &entry;
        }
    }
    std::string buffer;
    const std::optional<storage::Frame> frame =
        best == nullptr ? std::nullopt
                        : storage::read_frame(storage::frame_bytes_at(
                              file_, levels_offset_ + best->offset, buffer));
    if (!frame) {
        return std::nullopt;
    }
    std::string_view payload = frame->payload;
    std::string column;
    const storage::NumberReader bins = storage::Decoder().take_column(payload, &column);
    DetailLevel level{*best, storage::array_from<LevelBin>(
                                 std::string_view(column).substr(0, bins.end - bins.next))};
    const bool is_whole = level.bins.size() == std::uint64_t{best->bins} * best->ranks;
    return is_whole ? std::optional(std::move(level)) : std::nullopt;
}

}  // namespace mpitap::index
