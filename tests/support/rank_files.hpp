// One process's files, written by hand with the real encoder. Ticks are nanoseconds.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "core/storage/rank_file.hpp"
#include "core/storage/vector_file.hpp"

namespace mpitap::test {

struct RankSpec {
    std::int32_t rank = 0;
    std::int32_t world_size = 2;
    std::string key = "key";
    std::string host = "node0";
    std::int64_t start = 1000;
    bool confirmed = true;
    bool spawned = false;
};

class RankFiles {
public:
    /// Makes the folder, and a rank file with the process and its membership.
    RankFiles(const std::string& folder, const RankSpec& spec);

    [[nodiscard]] std::string rank_file() const {
        return stem_ + std::string(storage::rank_file_extension);
    }
    [[nodiscard]] std::string vector_file() const {
        return stem_ + std::string(storage::vector_file_extension);
    }

    // Each appends one frame.
    storage::Extent define(Definitions definitions);
    storage::Extent block(const std::vector<Record>& records, StreamId stream = {});
    storage::Extent finish(Termination termination = {Ending::finalized, 0});

    void write_vector(const std::vector<storage::RecoveredSegment>& segments) const;

private:
    storage::Extent append(std::string_view bytes);

    RankSpec spec_;
    Process process_;
    std::string stem_;
    std::uint64_t size_ = 0;
    std::int64_t now_ = 0;
    std::map<StreamId, std::uint64_t> events_;
};

/// `count` barriers that start 100 ns apart and take 10 ns.
std::vector<Record> barriers(std::int64_t first_start, int count);

/// Inverts one byte.
void damage(const std::string& path, std::uint64_t offset);

}  // namespace mpitap::test
