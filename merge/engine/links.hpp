// Links on their way from the join to the chunks of their operations.
#pragma once

#include <span>
#include <vector>

#include "core/index/outline.hpp"
#include "core/matching/endpoints.hpp"
#include "core/storage/spill.hpp"
#include "merge/engine/tiling.hpp"

namespace mpitap::engine {

class LinkWriter {
public:
    /// It needs only the outline's slices.
    LinkWriter(const Tiling& tiling, const index::Outline& outline, storage::Spill& spill)
        : tiling_(tiling), outline_(outline), spill_(spill) {}

    /// Of one bucket, after the join.
    void write(std::span<const matching::Endpoint> endpoints);
    std::vector<storage::Fragment> finish() { return spill_.finish(); }

    struct Context {
        std::int32_t rank = 0;
        std::uint64_t number = 0;
        matching::Link link;
    };

private:
    const Tiling& tiling_;
    const index::Outline& outline_;
    storage::SpillWriter<Context> spill_;
};

/// The links of one rank's operations in one slice. Those past the end are default ones.
struct RankLinks {
    std::uint64_t first = 0;  // the number of the first among the rank's operations
    std::vector<matching::Link> links;
};

/// Replaces the links of the group's ranks.
void read_links(const storage::Spill& spill, std::uint32_t group, std::uint32_t slice,
                std::int32_t first_rank, std::span<RankLinks> ranks, std::string& buffer);

}  // namespace mpitap::engine
