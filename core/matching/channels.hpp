// Pairs the sends and receives of each channel in the order of their postings.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <vector>

#include "core/matching/ledger.hpp"
#include "core/matching/visibility.hpp"
#include "core/support/hash.hpp"

namespace mpitap::matching {

struct ChannelKey {
    std::uint32_t comm = no_comm;
    std::int32_t sender = absent;  // `any` where wildcards wait for their outcome
    std::int32_t receiver = absent;
    std::int32_t tag = absent;  // likewise
    bool partitioned = false;

    bool operator==(const ChannelKey&) const = default;
};

/// Operations in the order of their postings.
struct Queue {
    Tracked* first = nullptr;
    Tracked* last = nullptr;

    void insert(Tracked& op);
    void insert_after(Tracked* before, Tracked& op);
    void remove(Tracked& op);
};

struct Channel {
    Queue sends;
    Queue receives;
    /// The latest receive known to have got a message, and when: none before it can be cancelled.
    std::uint64_t served_order = 0;
    std::int64_t served_ns = 0;
    ChannelKey key;
    bool held_up = false;  // by a wildcard, and so listed by its receiver
};

class Channels {
public:
    Channels(const Job& job, Ledger& ledger, Visibility& visibility);

    void advance(std::int32_t rank, std::int64_t now) { ranks_[rank].now = now; }
    /// Gives a send, receive or probe its place. It may be closed already.
    void enter(Tracked& op);
    /// After one that has a place was closed.
    void close(Tracked& op);
    /// Drops one that has a place, and keeps the place.
    void evict(Tracked& op);
    /// Decides all that are left, which must be closed.
    void finish();

private:
    struct KeyHash {
        std::size_t operator()(const ChannelKey& key) const {
            return IntegerHash{}(IntegerHash{}(pair_key(key.sender, key.receiver)) +
                                 pair_key(key.comm, key.tag));
        }
    };
    struct Rank {
        std::int64_t now = 0;
        std::uint32_t wildcards = 0;  // open, with no outcome yet
        bool threaded = false;
        std::vector<Channel*> held_up;
    };

    [[nodiscard]] const Channel* find(const ChannelKey& key) const {
        const auto found = channels_.find(key);
        return found != channels_.end() ? found->second : nullptr;
    }
    Channel& channel_of(const Tracked& op);
    Channel& add_channel(const ChannelKey& key);
    void place(Tracked& op);
    void note_served(Channel& channel, const Tracked& op);
    static void remove(Tracked& op);
    bool takes_no_place(Tracked& op);
    void resolve_wildcard(Tracked& op);
    void lose_wildcard(Tracked& op, Match match);
    void release_held_up(std::int32_t rank);
    [[nodiscard]] Tracked* wildcard_before(const Channel& channel, std::uint64_t order) const;

    void drain(Channel& channel);
    [[nodiscard]] bool is_certain(const Channel& channel) const;
    void match_first(Channel& channel);
    void consume(Tracked& op, std::int64_t count, Match match);
    void drop_hopeless(Channel& channel);
    [[nodiscard]] bool lost_count(const ChannelKey& key, Side side,
                                  std::uint64_t before = last_order) const;
    void decide_leftovers(const Channel& channel, Queue& queue, std::int32_t partner);

    Ledger& ledger_;
    Visibility& visibility_;
    std::vector<Rank> ranks_;
    Pool<Channel> pool_;
    tsl::robin_map<ChannelKey, Channel*, KeyHash> channels_;
    std::size_t tidy_at_ = 0;
    std::vector<Channel*> released_;
};

}  // namespace mpitap::matching
