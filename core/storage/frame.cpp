#include "core/storage/frame.hpp"

#include <bit>
#include <cstring>

#include "core/model/limits.hpp"
#include "core/support/error.hpp"
#include "core/support/hash.hpp"

namespace mpitap::storage {
namespace {

static_assert(std::endian::native == std::endian::little);

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr bool skips_checksums = true;
#else
constexpr bool skips_checksums = false;
#endif

constexpr std::size_t magic_bytes = 8;

struct Version {
    std::uint32_t number = format_version;
    std::uint32_t complement = ~format_version;
};

std::uint32_t check_of(const FrameHeader& header) {
    return static_cast<std::uint32_t>(
        hash_bytes(bytes_of(header).substr(0, offsetof(FrameHeader, header_check))));
}

}  // namespace

std::string make_preamble(std::string_view magic) {
    return std::string(magic).append(bytes_of(Version{}));
}

bool has_preamble(std::string_view bytes, std::string_view magic, const std::string& path) {
    if (bytes.size() < preamble_bytes || !bytes.starts_with(magic)) {
        return false;
    }
    Version version;
    std::memcpy(&version, &bytes[magic_bytes], sizeof version);
    if (version.number != ~version.complement || version.number == 0) {
        return false;
    }
    if (version.number > format_version) {
        throw Error(ErrorKind::too_new,
                    path + " has format version " + std::to_string(version.number) +
                        ", and this mpitap reads up to version " + std::to_string(format_version) +
                        "; upgrade mpitap to open it");
    }
    return true;
}

void append_frame(std::string& out, FrameType type, std::string_view payload) {
    if (payload.size() > limits::block_bytes) {
        throw Error(ErrorKind::limit, "a block of " + std::to_string(payload.size()) +
                                          " bytes is past the limit of " +
                                          std::to_string(limits::block_bytes));
    }
    FrameHeader header{.type = type,
                       .bytes = static_cast<std::uint32_t>(payload.size()),
                       .checksum = hash_bytes(payload)};
    header.header_check = check_of(header);
    out.append(bytes_of(header)).append(payload);
}

std::optional<FrameHeader> read_frame_header(std::string_view bytes) {
    FrameHeader header;
    if (bytes.size() < sizeof header || !bytes.starts_with(FrameHeader::mark_bytes)) {
        return std::nullopt;
    }
    std::memcpy(&header, bytes.data(), sizeof header);
    const bool intact = skips_checksums || header.header_check == check_of(header);
    return intact && header.bytes <= limits::block_bytes ? std::optional(header) : std::nullopt;
}

std::optional<Frame> read_frame(std::string_view bytes) {
    const std::optional<FrameHeader> header = read_frame_header(bytes);
    if (!header || bytes.size() - sizeof(FrameHeader) < header->bytes) {
        return std::nullopt;
    }
    const Frame frame{header->type, bytes.substr(sizeof(FrameHeader), header->bytes)};
    const bool intact = skips_checksums || hash_bytes(frame.payload) == header->checksum;
    return intact ? std::optional(frame) : std::nullopt;
}

}  // namespace mpitap::storage
