// The second half of matching, which any worker can do for any bucket: operations with the same
// channel and ordinal belong together.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/matching/endpoints.hpp"
#include "core/matching/visibility.hpp"

namespace mpitap::matching {

/// A rank of a communicator. The groups of an inter-communicator follow one another.
struct Member {
    std::int32_t rank = 0;
    bool remote = false;
    Endpoint* endpoint = nullptr;  // in the collective at hand; null if it was not seen
};

/// Keeps its memory from one bucket to the next.
class Join {
public:
    using CollectiveVisitor = std::function<void(std::uint32_t comm, std::span<const Member>)>;

    /// Puts the endpoints' times on the job's clock.
    using Convert = std::function<void(std::span<Endpoint>)>;

    /// `visibilities` are by rank.
    Join(const Job& job, const Buckets& buckets, std::span<const Visibility> visibilities,
         Convert convert)
        : job_(job), buckets_(buckets), visibilities_(visibilities), convert_(std::move(convert)) {}

    /// Returns the bucket's endpoints, each with its match and partner.
    std::span<Endpoint> run(const storage::Spill& spill, std::uint64_t bucket,
                            const CollectiveVisitor& visit = {});

private:
    /// The operations of one channel with ordinals in one block.
    struct Block {
        Channel channel;
        std::uint64_t first = 0;
        std::uint64_t end = 0;
        std::size_t slots = 0;  // where its table begins: for each ordinal, `width` endpoints
        std::uint32_t width = 2;
    };

    struct Members {
        std::vector<Member> all;
        tsl::robin_map<std::int32_t, std::uint32_t, IntegerHash> positions;
    };

    void find_blocks();
    Members& members_of(std::uint32_t comm);
    void join_message(Endpoint& endpoint, const Channel& channel, std::uint32_t partner);
    [[nodiscard]] Match reason_for(const Endpoint& endpoint, const Channel& channel) const;
    void join_collectives(const Block& block, const CollectiveVisitor& visit);
    [[nodiscard]] Match reason_for(const Member& absentee, const Channel& channel,
                                   std::uint64_t ordinal) const;
    void find_partners(std::uint32_t comm, Members& members, Kind kind);

    /// Where a source's endpoints go in the table.
    struct Column {
        std::uint32_t block = 0;
        std::uint32_t position = 0;
    };

    const Job& job_;
    const Buckets& buckets_;
    std::span<const Visibility> visibilities_;
    Convert convert_;
    Bucket bucket_;
    std::vector<Block> blocks_;
    std::vector<Column> columns_;  // by source
    std::vector<std::uint32_t> table_;
    std::map<std::uint32_t, Members> members_;
};

}  // namespace mpitap::matching
