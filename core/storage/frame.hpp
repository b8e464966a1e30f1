// The layout that rank files and merged files share. Integers are little-endian.
//
//   file     preamble, then frames
//   preamble 8 bytes of magic, u32 format version, u32 its complement
//   frame    FrameHeader, then `bytes` of payload
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace mpitap::storage {

inline constexpr std::uint32_t format_version = 2;
inline constexpr std::size_t preamble_bytes = 16;

std::string make_preamble(std::string_view magic);

/// Whether `bytes` starts with a preamble of that magic. Throws a too-new error that names `path`
/// and both versions.
bool has_preamble(std::string_view bytes, std::string_view magic, const std::string& path);

enum class FrameType : std::uint32_t {
    process = 1,
    definitions,
    events,
    chunk,
    job,
    index,
    launch,
    trailer,
    directory,
    section,
    level,
};

struct FrameHeader {
    static constexpr std::string_view mark_bytes{"\xf7tap", 4};

    std::uint32_t mark = 0x706174f7;  // lets a reader find the next frame after damage
    FrameType type = FrameType::process;
    std::uint32_t bytes = 0;
    std::uint32_t header_check = 0;  // of the three above, so a damaged size is never believed
    std::uint64_t checksum = 0;      // XXH3 of the payload
};

static_assert(sizeof(FrameHeader) == 24);

struct Frame {
    FrameType type;
    std::string_view payload;

    [[nodiscard]] std::size_t bytes() const { return sizeof(FrameHeader) + payload.size(); }
};

/// Throws a limit error for a payload past limits::block_bytes.
void append_frame(std::string& out, FrameType type, std::string_view payload);

/// The header at the start of `bytes`, if it is intact and within the limit.
std::optional<FrameHeader> read_frame_header(std::string_view bytes);

/// The frame at the start of `bytes`, if it is whole and intact. A build for fuzzing
/// (FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION) believes every checksum.
std::optional<Frame> read_frame(std::string_view bytes);

}  // namespace mpitap::storage
