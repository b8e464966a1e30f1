// A merged file, in the frames of frame.hpp:
//
//   preamble
//   job       as it was known before merging, so that a cut file can still be read
//   chunks    events in order of (start, rank, thread, sequence), each decodable alone
//   index     a ChunkEntry for each chunk
//   job
//   trailer   where the index and the second job are
//
// The job and the index are sections: frames of `section_frame_bytes`, then a shorter one.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/model/trace.hpp"
#include "core/storage/codec.hpp"
#include "core/support/file.hpp"

namespace mpitap::storage {

inline constexpr std::string_view merged_file_magic = "MPITAPmg";
inline constexpr std::string_view merged_file_extension = ".mpitap";
inline constexpr std::uint32_t section_frame_bytes = 1U << 24;

struct ChunkEntry {
    std::uint64_t offset = 0;
    std::uint32_t bytes = 0;
    std::uint32_t events = 0;
    std::uint32_t records = 0;
    std::int64_t first_start = 0;
    std::int64_t last_start = 0;
    std::int64_t latest_end = 0;  // finds the calls that reach into a window from before it

    template <typename Archive>
    void serialize(Archive& archive, unsigned /*version*/) {
        archive& offset& bytes& events& records& first_start& last_start& latest_end;
    }
};

/// What comes before the first chunk.
std::string merged_file_start(const Job& job);

/// At least one event; their records are used up. The entry's offset is within `out`.
ChunkEntry append_chunk(std::string& out, Encoder& encoder, std::span<const Event> events);

/// What comes after the last chunk, which ends at `offset`.
std::string merged_file_end(const Job& job, const std::vector<ChunkEntry>& chunks,
                            std::uint64_t offset);

/// Decodes a whole `chunk` frame of at least one event. Throws a damaged or limit error.
void decode_chunk(std::string_view bytes, Decoder& decoder, Batch& batch);

struct MergedContents {
    Job job;
    std::vector<ChunkEntry> chunks;
    bool end_lost = false;  // the chunks are those that could be found without an index
};

/// Throws a foreign, damaged or too-new error.
MergedContents read_merged_contents(const File& file);

/// Damaged chunks are left out and become gaps and troubles of the job: at once in a small file,
/// and in a large one on find_damage() or after a read that met them. Throws as
/// read_merged_contents().
std::unique_ptr<Trace> open_merged_file(const std::string& path);

}  // namespace mpitap::storage
