// A merged file, in the frames of frame.hpp:
//
//   preamble
//   directory   the name and the extent of each section
//   sections
//   directory   again
//   trailer     where that is
//
// A reader skips the sections that it does not know, so a new one needs no new format version. A
// name may occur twice; the copies lie at both ends of the file, and the first intact one counts.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/storage/frame.hpp"
#include "core/support/file.hpp"

namespace mpitap::storage {

inline constexpr std::string_view merged_file_magic = "MPITAPmg";
inline constexpr std::string_view merged_file_extension = ".mpitap";

/// A run of bytes of any length is frames of this size, and then a shorter one.
inline constexpr std::uint32_t long_frame_bytes = 1U << 24U;

void append_frames(std::string& out, FrameType type, std::string_view bytes);

/// What append_frames() wrote at `offset`, which moves past it. None if it is damaged.
std::optional<std::string> read_frames(const File& file, FrameType type, std::uint64_t& offset);

/// The bytes of the frame at `offset`; none if its header is damaged or the file ends inside it.
std::string_view frame_bytes_at(const File& file, std::uint64_t offset, std::string& buffer);

/// The payload of the file's last frame, if that is a trailer of this size.
std::optional<std::string> read_trailer(const File& file, std::size_t bytes);

/// Throws a foreign or too-new error.
std::uint32_t merged_file_version(const File& file);

/// Throws a damaged error if another merged file begins at `offset`.
void refuse_second_trace(const File& file, std::uint64_t offset);

[[noreturn]] void refuse_without_job(const File& file);

struct SectionEntry {
    std::array<char, 16> name{};  // padded with zeroes
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
};

/// Small enough to be stored twice.
struct Section {
    std::string_view name;
    std::string_view bytes;
};

/// Its frames are written and read by their owner.
struct BulkSection {
    std::string_view name;
    std::uint64_t bytes = 0;
};

/// All of a file but its bulk sections, which go in between, in order.
struct FileEnds {
    std::string start;
    std::string end;
};

FileEnds lay_out_sections(std::span<const Section> sections, std::span<const BulkSection> bulk);

class Directory {
public:
    /// Throws a damaged error.
    explicit Directory(const File& file);

    /// None if it is absent, or both copies are damaged.
    [[nodiscard]] std::optional<std::string> read(std::string_view name) const;
    [[nodiscard]] std::optional<SectionEntry> find(std::string_view name) const;

private:
    const File& file_;
    std::vector<SectionEntry> entries_;
};

/// Entries have no padding, and are stored as they lie in memory.
template <typename Entry>
std::string_view array_bytes(const std::vector<Entry>& entries) {
    static_assert(std::has_unique_object_representations_v<Entry>);
    return {reinterpret_cast<const char*>(entries.data()), entries.size() * sizeof(Entry)};
}

template <typename Entry>
std::vector<Entry> array_from(std::string_view bytes) {
    std::vector<Entry> entries(bytes.size() / sizeof(Entry));
    bytes.copy(reinterpret_cast<char*>(entries.data()), entries.size() * sizeof(Entry));
    return entries;
}

}  // namespace mpitap::storage
