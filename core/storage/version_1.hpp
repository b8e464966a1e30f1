// A merged file of format version 1, in the frames of frame.hpp:
//
//   preamble
//   job       as it was known before merging, so that a cut file can still be read
//   chunks    events in order of (start, rank, thread, sequence), each decodable alone
//   index     an entry for each chunk
//   job
//   trailer   where the index and the second job are
//
// It has no links and no open state, so it is merged anew before it is analysed.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/model/job.hpp"
#include "core/support/file.hpp"

namespace mpitap::storage {

class Version1File {
public:
    /// Throws a damaged error.
    explicit Version1File(const File& file);

    /// What is cut off shows at once, and damaged chunks after read().
    [[nodiscard]] const Job& job() const { return job_; }

    /// Visits the intact chunks in order. The others become gaps and troubles of the job.
    void read(const std::function<void(std::span<const Event>)>& visit);

    struct Chunk {
        std::uint64_t offset = 0;
        std::uint32_t bytes = 0;
        std::uint32_t events = 0;
        std::uint32_t records = 0;
        std::int64_t first_start = 0;
        std::int64_t last_start = 0;
        std::int64_t latest_end = 0;
    };

private:
    void find_chunks();

    const File& file_;
    Job job_;
    std::vector<Chunk> chunks_;
};

}  // namespace mpitap::storage
