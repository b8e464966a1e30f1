#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <vector>

#include "core/index/block.hpp"
#include "core/index/outline.hpp"
#include "core/support/workers.hpp"

namespace mpitap::index {

/// Up to here, checking every chunk on opening takes no time that anybody notices.
inline constexpr std::uint64_t checked_at_once_bytes = 32U << 20U;

/// A merged file of the current format. To read it, see core/timeline/reader.hpp.
///
/// Every rank, peer, comm, site, name and region in it is a valid index or one of the special
/// values of record.hpp, and no start or duration is negative. Nothing else is promised: a damaged
/// or partial trace may complete a request that it never posted.
class Trace {
public:
    /// Throws a damaged error. A small file is checked whole, at once.
    explicit Trace(File file, Workers& workers = alone());

    [[nodiscard]] const Job& job() const { return job_; }
    [[nodiscard]] const Outline& outline() const { return outline_; }
    /// Those that share the reading of it.
    [[nodiscard]] Workers& workers() const { return *workers_; }
    /// For the leader to go on by itself.
    void stop_sharing() const { workers_ = &alone(); }

    [[nodiscard]] std::string region_path(RegionId region) const {
        return path_of(region, outline_.regions, job_);
    }

    /// From now on, gives `sites[stored]` for each site.
    void rename_sites(std::vector<std::uint32_t> sites) { sites_ = std::move(sites); }

    /// Tests these chunks' checksums. Those that fail become gaps and troubles of the job. Call it
    /// on all workers, and while no other thread reads.
    void check(std::span<const std::uint32_t> chunks) const;

    /// Calls `visit()` with each block of a checked chunk in `decoder`. False if the chunk is lost.
    bool read(std::uint32_t number, bool with_links, BlockDecoder& decoder, std::string& buffer,
              const std::function<void()>& visit) const;

    /// For the ranks that share an entry with `rank`: the coarsest level whose bins are at most
    /// `bin_ns` long. None if even the finest is too coarse, or that part of the file is lost.
    [[nodiscard]] std::optional<DetailLevel> level(std::int32_t rank, std::int64_t bin_ns) const;

private:
    enum class Health : std::uint8_t { unknown, intact, lost };

    [[nodiscard]] std::string_view bytes_of(const ChunkEntry& chunk, std::string& buffer) const;
    void note_lost(std::span<const std::uint32_t> chunks) const;

    File file_;
    mutable Workers* workers_;
    std::uint64_t chunks_offset_ = 0;
    std::uint64_t levels_offset_ = 0;
    Outline outline_;
    std::vector<std::uint32_t> sites_;
    // These learn of damage as it is met.
    mutable Job job_;
    mutable std::vector<Health> health_;
};

}  // namespace mpitap::index
