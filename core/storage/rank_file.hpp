// A rank file: the preamble, a `process` frame, then `definitions` and `events` frames in the
// order in which they were written. It is only ever appended to.
//
// A job folder holds, for each process, rank-R-ID.events and, unless it finished cleanly,
// rank-R-ID.vector. R is only a hint for people. A process whose rank file was deleted or cut
// under it starts another, with the same Process::id and its definitions repeated.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "core/model/definitions.hpp"
#include "core/storage/codec.hpp"
#include "core/support/file.hpp"

namespace mpitap::storage {

inline constexpr std::string_view rank_file_magic = "MPITAPrk";
inline constexpr std::string_view rank_file_extension = ".events";

/// Makes the bytes to append to a rank file. Each result is valid until the next call.
class RankFileEncoder {
public:
    std::string_view start(const Process& process);
    std::string_view definitions(const Definitions& definitions);
    /// Whole events of one stream, at least one. Fills in the counts and starts of `info`.
    std::string_view events(BlockInfo& info, std::span<const Record> records);

private:
    Encoder encoder_;
    std::string payload_;
    std::string frame_;
};

/// A stretch of a file.
struct Extent {
    std::uint64_t offset = 0;
    std::uint64_t bytes = 0;
};

struct RankFileVisitor {
    std::function<void(Process&&)> process;
    std::function<void(Definitions&&)> definitions;
    std::function<void(const BlockInfo&, Extent frame)> events;
    /// Bytes that hold no intact frame. `cut` if the file ends inside a frame, as after a kill.
    std::function<void(Extent, bool cut)> damage;
    /// If given, ends the scan by returning true after a frame.
    std::function<bool()> has_enough{};
};

/// Visits every intact frame, in bounded memory. Throws a too-new or system error.
void scan_rank_file(const File& file, const RankFileVisitor& visit);

/// Decodes a whole `events` frame. Throws a damaged error.
BlockInfo decode_block(std::string_view bytes, Decoder& decoder, Batch& batch);

}  // namespace mpitap::storage
