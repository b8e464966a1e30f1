#include "core/storage/sections.hpp"

#include <algorithm>

#include "core/storage/rank_file.hpp"
#include "core/storage/vector_file.hpp"
#include "core/support/error.hpp"
#include "core/support/hash.hpp"

namespace mpitap::storage {
namespace {

constexpr std::size_t trailer_bytes = sizeof(FrameHeader) + sizeof(std::uint64_t);

std::string_view name_of(const SectionEntry& entry) {
    return {entry.name.data(), strnlen(entry.name.data(), entry.name.size())};
}

}  // namespace

void append_frames(std::string& out, FrameType type, std::string_view bytes) {
    for (std::size_t done = 0; done <= bytes.size(); done += long_frame_bytes) {
        append_frame(out, type, bytes.substr(done, long_frame_bytes));
    }
}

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

std::optional<std::string> read_frames(const File& file, FrameType type, std::uint64_t& offset) {
    std::string bytes;
    std::string buffer;
    for (bool more = true; more;) {
        const std::optional<Frame> frame = read_frame(frame_bytes_at(file, offset, buffer));
        if (!frame || frame->type != type) {
            return std::nullopt;
        }
        bytes.append(frame->payload);
        offset += frame->bytes();
        more = frame->payload.size() == long_frame_bytes;
    }
    return bytes;
}

std::optional<std::string> read_trailer(const File& file, std::size_t bytes) {
    // In a file shorter than a trailer this wraps round, and finds nothing.
    std::uint64_t offset = file.size() - sizeof(FrameHeader) - bytes;
    std::optional<std::string> payload = read_frames(file, FrameType::trailer, offset);
    return payload && payload->size() == bytes ? std::move(payload) : std::nullopt;
}

std::uint32_t merged_file_version(const File& file) {
    std::string buffer;
    const std::string_view start = file.read(0, preamble_bytes, buffer);
    if (has_preamble(start, merged_file_magic, file.path())) {
        std::uint32_t version = 0;
        std::memcpy(&version, &start[merged_file_magic.size()], sizeof version);
        return version;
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

void refuse_second_trace(const File& file, std::uint64_t offset) {
    std::string buffer;
    if (offset < file.size() &&
        file.read(offset, merged_file_magic.size(), buffer) == merged_file_magic) {
        const std::string bytes = std::to_string(offset);
        throw Error(ErrorKind::damaged,
                    file.path() + " holds several traces, one after another, as from 'cat'. The " +
                        "first is its first " + bytes + " bytes ('head -c " + bytes +
                        "'), and the rest follow ('tail -c +" + std::to_string(offset + 1) + "')");
    }
}

void refuse_without_job(const File& file) {
    throw Error(ErrorKind::damaged, file.path() +
                                        " is cut or damaged where it describes the job; copy it "
                                        "again, or merge the job's folder again");
}

FileEnds lay_out_sections(std::span<const Section> sections, std::span<const BulkSection> bulk) {
    std::vector<SectionEntry> entries;
    std::uint64_t offset = preamble_bytes + sizeof(FrameHeader) +
                           (2 * sections.size() + bulk.size()) * sizeof(SectionEntry);
    const auto place = [&](std::string_view name, std::uint64_t bytes) {
        SectionEntry& entry = entries.emplace_back(SectionEntry{{}, offset, bytes});
        name.copy(entry.name.data(), entry.name.size());
        offset += bytes;
    };
    const auto place_small = [&] {
        std::string bytes;
        for (const Section& section : sections) {
            const std::size_t before = bytes.size();
            append_frames(bytes, FrameType::section, section.bytes);
            place(section.name, bytes.size() - before);
        }
        return bytes;
    };
    const std::string first_copies = place_small();
    for (const BulkSection& section : bulk) {
        place(section.name, section.bytes);
    }
    FileEnds ends{make_preamble(merged_file_magic), place_small()};
    append_frame(ends.start, FrameType::directory, array_bytes(entries));
    ends.start += first_copies;
    append_frame(ends.end, FrameType::directory, array_bytes(entries));
    append_frame(ends.end, FrameType::trailer, bytes_of(offset));
    return ends;
}

Directory::Directory(const File& file) : file_(file) {
    std::uint64_t offset = preamble_bytes;
    std::optional<std::string> bytes = read_frames(file, FrameType::directory, offset);
    if (const auto trailer = read_trailer(file, sizeof offset); !bytes && trailer) {
        std::memcpy(&offset, trailer->data(), sizeof offset);
        bytes = read_frames(file, FrameType::directory, offset);
    }
    entries_ = array_from<SectionEntry>(bytes.value_or(""));
    if (entries_.empty()) {
        refuse_without_job(file);
    }
    refuse_second_trace(file, entries_.back().offset + entries_.back().bytes + sizeof(FrameHeader) +
                                  bytes->size() + trailer_bytes);
}

std::optional<std::string> Directory::read(std::string_view name) const {
    for (SectionEntry entry : entries_) {
        if (name_of(entry) == name) {
            if (auto bytes = read_frames(file_, FrameType::section, entry.offset)) {
                return bytes;
            }
        }
    }
    return std::nullopt;
}

std::optional<SectionEntry> Directory::find(std::string_view name) const {
    const auto found = std::find_if(entries_.begin(), entries_.end(),
                                    [&](const SectionEntry& one) { return name_of(one) == name; });
    return found != entries_.end() ? std::optional(*found) : std::nullopt;
}

}  // namespace mpitap::storage
