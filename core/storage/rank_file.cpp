#include "core/storage/rank_file.hpp"

#include <algorithm>

#include "core/storage/archive.hpp"
#include "core/storage/frame.hpp"

BOOST_CLASS_VERSION(mpitap::Process, 1)

// Boost looks for these in the namespace of the type.
namespace mpitap::inline model {

using storage::archive::fields;

template <typename Archive>
void serialize(Archive& archive, Anchor& anchor, unsigned /*version*/) {
    fields(archive, anchor.ticks, anchor.monotonic_ns, anchor.wall_ns);
}

template <typename Archive>
void serialize(Archive& archive, Process& process, unsigned version) {
    fields(archive, process.id, process.job_key, process.launcher, process.spawned, process.host,
           process.clock_domain, process.pid, process.command, process.level, process.start);
    if (version >= 1) {
        fields(archive, process.forked_from);
    }
    storage::archive::mask_loaded(archive, process.command);
}

template <typename Archive>
void serialize(Archive& archive, Membership& membership, unsigned /*version*/) {
    fields(archive, membership.rank, membership.world_size, membership.confirmed,
           membership.selected, membership.mpi_version);
}

template <typename Archive>
void serialize(Archive& archive, ModuleDefinition& module, unsigned /*version*/) {
    fields(archive, module.id, module.path, module.build_id, module.file_bytes, module.modified_ns);
}

template <typename Archive>
void serialize(Archive& archive, SiteDefinition& site, unsigned /*version*/) {
    fields(archive, site.id, site.module, site.address, site.caller, site.file, site.line,
           site.function);
}

template <typename Archive>
void serialize(Archive& archive, CommDefinition& comm, unsigned /*version*/) {
    fields(archive, comm.id, comm.identity, comm.kind, comm.parent, comm.members, comm.remote,
           comm.name);
}

template <typename Archive>
void serialize(Archive& archive, NameDefinition& name, unsigned /*version*/) {
    fields(archive, name.id, name.text);
}

template <typename Archive>
void serialize(Archive& archive, Definitions& all, unsigned /*version*/) {
    fields(archive, all.anchor, all.membership, all.modules, all.sites, all.comms, all.names,
           all.late_outcomes, all.troubles, all.termination);
}

template <typename Archive>
void serialize(Archive& archive, BlockInfo& info, unsigned /*version*/) {
    fields(archive, info.process, info.rank, info.world_size, info.stream.thread, info.stream.depth,
           info.first_event, info.events, info.records, info.first_start, info.last_start,
           info.anchor);
}

}  // namespace mpitap::inline model

namespace mpitap::storage {
namespace {

/// Reads a file forwards in large pieces.
class Reader {
public:
    explicit Reader(const File& file) : file_(file), size_(file.size()) {}

    [[nodiscard]] std::uint64_t size() const { return size_; }

    /// At least `bytes` from `offset` on, unless the file ends first.
    std::string_view at(std::uint64_t offset, std::size_t bytes) {
        constexpr std::size_t read_ahead = 1U << 18;
        const std::uint64_t left = size_ - std::min(offset, size_);
        bytes = std::min(bytes, left);
        if (offset < offset_ || offset + bytes > offset_ + piece_.size()) {
            offset_ = offset;
            piece_ = file_.read(offset, std::min(std::max(bytes, read_ahead), left), buffer_);
        }
        return piece_.substr(offset - offset_);
    }

    /// Where the next intact frame header is, or the file's end.
    std::uint64_t find_frame(std::uint64_t offset) {
        for (std::string_view rest;
             (rest = at(offset, sizeof(FrameHeader))).size() >= sizeof(FrameHeader);) {
            if (read_frame_header(rest)) {
                return offset;
            }
            offset += std::min(rest.find(FrameHeader::mark_bytes[0], 1), rest.size());
        }
        return size_;
    }

private:
    const File& file_;
    std::uint64_t size_;
    std::string buffer_;
    std::uint64_t offset_ = 0;
    std::string_view piece_;
};

template <typename Value, typename Visit>
bool load_and_visit(std::string_view payload, const Visit& visit) {
    Value value;
    try {
        archive::load(payload, value);
    } catch (const Error&) {
        return false;
    }
    visit(std::move(value));
    return true;
}

bool visit_frame(const Frame& frame, std::uint64_t offset, const RankFileVisitor& visit) {
    switch (frame.type) {
        case FrameType::process:
            return load_and_visit<Process>(frame.payload, visit.process);
        case FrameType::definitions:
            return load_and_visit<Definitions>(frame.payload, visit.definitions);
        case FrameType::events:
            return load_and_visit<BlockInfo>(frame.payload, [&](const BlockInfo& info) {
                visit.events(info, {offset, frame.bytes()});
            });
        default:
            return false;
    }
}

}  // namespace

std::string_view RankFileEncoder::start(const Process& process) {
    payload_.clear();
    archive::save(process, payload_);
    frame_ = make_preamble(rank_file_magic);
    append_frame(frame_, FrameType::process, payload_);
    return frame_;
}

std::string_view RankFileEncoder::definitions(const Definitions& definitions) {
    payload_.clear();
    archive::save(definitions, payload_);
    frame_.clear();
    append_frame(frame_, FrameType::definitions, payload_);
    return frame_;
}

std::string_view RankFileEncoder::events(BlockInfo& info, std::span<const Record> records) {
    const auto is_head = [](const Record& record) { return record.part == Part::head; };
    const std::string_view columns = encoder_.encode(records);
    info.records = static_cast<std::uint32_t>(records.size());
    info.events = encoder_.last_event_count();
    info.first_start = records.front().start;
    info.last_start = std::find_if(records.rbegin(), records.rend(), is_head)->start;
    payload_.clear();
    archive::save(info, payload_);
    payload_.append(columns);
    frame_.clear();
    append_frame(frame_, FrameType::events, payload_);
    return frame_;
}

void scan_rank_file(const File& file, const RankFileVisitor& visit) {
    Reader reader(file);
    std::uint64_t offset = has_preamble(reader.at(0, preamble_bytes), rank_file_magic, file.path())
                               ? preamble_bytes
                               : 0;
    std::uint64_t intact_to = offset;
    bool cut = false;
    while (offset < reader.size()) {
        const auto header = read_frame_header(reader.at(offset, sizeof(FrameHeader)));
        const std::size_t bytes = sizeof(FrameHeader) + (header ? header->bytes : 0);
        cut = offset == intact_to && offset + bytes > reader.size();
        if (!header) {
            offset = reader.find_frame(offset + 1);
            continue;
        }
        const std::optional<Frame> frame = read_frame(reader.at(offset, bytes));
        if (frame && visit_frame(*frame, offset, visit)) {
            if (intact_to < offset) {
                visit.damage({intact_to, offset - intact_to}, false);
            }
            intact_to = offset + bytes;
            if (visit.has_enough && visit.has_enough()) {
                return;
            }
        }
        offset += bytes;
    }
    if (intact_to < reader.size()) {
        visit.damage({intact_to, reader.size() - intact_to}, cut);
    }
}

BlockInfo decode_block(std::string_view bytes, Decoder& decoder, Batch& batch) {
    const std::optional<Frame> frame = read_frame(bytes);
    if (!frame || frame->type != FrameType::events) {
        throw Error(ErrorKind::damaged, "a block's checksum is wrong");
    }
    BlockInfo info;
    decoder.decode(archive::load(frame->payload, info), batch);
    if (batch.events.size() != info.events || batch.records.size() != info.records) {
        throw Error(ErrorKind::damaged, "a block does not hold the events that it claims");
    }
    return info;
}

}  // namespace mpitap::storage
