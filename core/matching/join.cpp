#include "core/matching/join.hpp"

#include <algorithm>

#include "core/matching/postings.hpp"

namespace mpitap::matching {
namespace {

struct BlockKey {
    Channel channel;
    std::uint64_t block;

    bool operator==(const BlockKey&) const = default;
};

struct BlockKeyHash {
    std::size_t operator()(const BlockKey& key) const {
        return IntegerHash{}(key.channel.hash() + key.block);
    }
};

/// The last to enter among some members, unless one of them was not seen.
class LastToEnter {
public:
    void add(const Endpoint* endpoint) {
        if (endpoint == nullptr) {
            complete_ = false;
        } else if (last_ == nullptr || endpoint->start > last_->start) {
            last_ = endpoint;
        }
    }

    [[nodiscard]] const Endpoint* get() const { return complete_ ? last_ : nullptr; }

private:
    const Endpoint* last_ = nullptr;
    bool complete_ = true;
};

bool is_root(const Member& member) {
    return member.endpoint != nullptr && member.endpoint->traits.root == member.rank;
}

bool members_agree(std::span<const Member> members, Call call) {
    const bool rooted = info(call).has(roles::root);
    std::int32_t root = absent;
    for (const Member& member : members) {
        if (member.endpoint == nullptr) {
            continue;
        }
        const Endpoint::Traits& own = member.endpoint->traits;
        if (own.call != call && plain_name(own.call) != plain_name(call)) {
            return false;
        }
        if (rooted && own.root >= 0) {
            if (root != absent && root != own.root) {
                return false;
            }
            root = own.root;
        }
    }
    return true;
}

}  // namespace

Join::Members& Join::members_of(std::uint32_t comm) {
    const auto [place, is_new] = members_.try_emplace(comm);
    Members& members = place->second;
    if (is_new) {
        for (const bool remote : {false, true}) {
            const RankList& group = remote ? job_.comms[comm].remote : job_.comms[comm].members;
            for (const std::int32_t rank : group.expanded()) {
                const bool known = rank >= 0 && rank < std::ssize(job_.ranks);
                members.positions.emplace(rank, members.all.size());
                members.all.push_back({known ? rank : unknown_peer, remote});
            }
        }
    }
    return members;
}

void Join::find_blocks() {
    tsl::robin_map<BlockKey, std::uint32_t, BlockKeyHash> numbers;
    blocks_.clear();
    columns_.clear();
    members_.clear();
    for (const Bucket::Source& source : bucket_.sources) {
        const Channel& channel = source.channel;
        const auto [place, is_new] = numbers.try_emplace(
            {channel, source.first_ordinal >> buckets_.block_shift(channel)}, blocks_.size());
        Block& block = is_new ? blocks_.emplace_back(Block{channel, source.first_ordinal})
                              : blocks_[place->second];
        block.first = std::min(block.first, source.first_ordinal);
        block.end = std::max(block.end, source.ordinal + 1);
        std::uint32_t position = source.traits.side == Side::send ? 0 : 1;
        if (channel.type == Channel::Type::collectives) {
            // The last column takes whoever is no member.
            const Members& members = members_of(channel.comm);
            const auto found = members.positions.find(source.rank);
            position = found != members.positions.end() ? found->second : members.all.size();
            block.width = members.all.size() + 1;
        }
        columns_.push_back({place->second, position});
    }
    std::size_t slots = 0;
    for (Block& block : blocks_) {
        block.slots = std::exchange(slots, slots + (block.end - block.first) * block.width);
    }
    table_.assign(slots, Endpoint::none);
}

Match Join::reason_for(const Endpoint& endpoint, const Channel& channel) const {
    const bool sends = endpoint.traits.side == Side::send;
    const Visibility& sender = visibilities_[channel.sender];
    const Visibility& receiver = visibilities_[channel.receiver];
    const Visibility& partner = sends ? receiver : sender;
    const Envelope to{channel.comm, channel.receiver, channel.tag};
    const Envelope from{channel.comm, channel.sender, channel.tag};
    if (endpoint.is(Endpoint::overlapped)) {
        return Match::ambiguous;
    }
    if (partner.hides(sends ? Side::receive : Side::send, channel, endpoint.ordinal)) {
        return endpoint.is(Endpoint::doubtful) ? Match::ambiguous : Match::unrecorded;
    }
    // Open receives can only have taken more messages, so they excuse a send and no receive.
    if (sender.losses.has(Side::send, to) || receiver.losses.has(Side::receive, from) ||
        (sends && receiver.open_receives.has(Side::receive, from))) {
        return Match::ambiguous;
    }
    return partner.paused ? Match::unrecorded : Match::unmatched;
}

inline void Join::join_message(Endpoint& endpoint, const Channel& channel, std::uint32_t partner) {
    constexpr unsigned uncertain = Endpoint::doubtful | Endpoint::overlapped;
    if (partner == Endpoint::none) [[unlikely]] {
        endpoint.match = reason_for(endpoint, channel);
    } else if (endpoint.is(uncertain) || bucket_.endpoints[partner].is(uncertain)) [[unlikely]] {
        endpoint.match = Match::ambiguous;
    } else {
        endpoint.match = Match::matched;
        endpoint.partner = partner;
    }
}

Match Join::reason_for(const Member& absentee, const Channel& channel,
                       std::uint64_t ordinal) const {
    if (absentee.rank < 0) {
        return Match::unrecorded;
    }
    const Visibility& seen = visibilities_[absentee.rank];
    if (!seen.recorded || seen.hides(Side::collective, channel, ordinal)) {
        return Match::unrecorded;
    }
    if (seen.losses.has(Side::collective, {channel.comm})) {
        return Match::ambiguous;
    }
    return seen.paused ? Match::unrecorded : Match::unmatched;
}

void Join::find_partners(std::uint32_t comm, Members& members, Kind kind) {
    const auto await = [&](const Member& member, const Endpoint* partner) {
        if (member.endpoint != nullptr && partner != nullptr) {
            member.endpoint->partner = partner - bucket_.endpoints.data();
        }
    };
    if (kind == Kind::broadcast || kind == Kind::scatter) {
        const auto root = std::find_if(members.all.begin(), members.all.end(), is_root);
        for (const Member& member : members.all) {
            if (root != members.all.end() && member.endpoint != nullptr &&
                member.endpoint->traits.root >= 0 && !is_root(member)) {
                await(member, root->endpoint);
            }
        }
    } else if (kind == Kind::scan || kind == Kind::exclusive_scan) {
        LastToEnter lower;
        for (const Member& member : members.all) {
            await(member, lower.get());
            lower.add(member.endpoint);
        }
    } else if (kind == Kind::neighbor_gather || kind == Kind::neighbor_all_to_all) {
        for (const Member& member : members.all) {
            if (member.endpoint == nullptr || !visibilities_[member.rank].sources.contains(comm)) {
                continue;
            }
            LastToEnter sources;
            for (const std::int32_t source : visibilities_[member.rank].sources.at(comm)) {
                if (source >= 0 && members.positions.contains(source)) {
                    sources.add(members.all[members.positions.at(source)].endpoint);
                }
            }
            await(member, sources.get());
        }
    } else {
        // On an inter-communicator each group needs only the other.
        const bool only_root = kind == Kind::gather || kind == Kind::reduce;
        const bool inter = members.all.back().remote;
        std::array<LastToEnter, 2> groups;
        for (const Member& member : members.all) {
            if (!only_root || !is_root(member)) {
                groups[member.remote ? 1 : 0].add(member.endpoint);
            }
        }
        for (const Member& member : members.all) {
            if (!only_root || is_root(member)) {
                await(member, groups[inter && !member.remote ? 1 : 0].get());
            }
        }
    }
}

void Join::join_collectives(const Block& block, const CollectiveVisitor& visit) {
    Members& members = members_of(block.channel.comm);
    const std::uint32_t* slot = &table_[block.slots];
    for (std::uint64_t ordinal = block.first; ordinal < block.end; ++ordinal, ++slot) {
        const Endpoint* any_seen = nullptr;
        bool any_open = false;
        for (Member& member : members.all) {
            member.endpoint = *slot != Endpoint::none ? &bucket_.endpoints[*slot] : nullptr;
            any_seen = any_seen != nullptr ? any_seen : member.endpoint;
            any_open =
                any_open || (member.endpoint != nullptr && member.endpoint->is(Endpoint::open));
            ++slot;
        }
        if (any_seen == nullptr) {
            continue;
        }
        Match match = Match::matched;
        for (const Member& member : members.all) {
            if (member.endpoint == nullptr && match != Match::unmatched) {
                const Match reason = reason_for(member, block.channel, ordinal);
                match = reason == Match::unrecorded && match == Match::ambiguous ? match : reason;
            }
        }
        if (members_agree(members.all, any_seen->traits.call)) {
            find_partners(block.channel.comm, members, info(any_seen->traits.call).kind);
        } else {
            match = Match::mismatched;
        }
        for (const Member& member : members.all) {
            if (member.endpoint != nullptr) {
                member.endpoint->match = match;
                member.endpoint->is_loose_end = match == Match::unmatched ||
                                                match == Match::mismatched ||
                                                (match == Match::unrecorded && any_open);
                member.endpoint->is_in_open_collective = member.endpoint->is_loose_end && any_open;
            }
        }
        if (visit) {
            visit(block.channel.comm, members.all);
        }
    }
}

std::span<Endpoint> Join::run(const storage::Spill& spill, std::uint64_t bucket,
                              const CollectiveVisitor& visit) {
    bucket_.read(spill, bucket);
    convert_(bucket_.endpoints);
    find_blocks();
    std::vector<Endpoint>& endpoints = bucket_.endpoints;
    const auto row_of = [&](const Endpoint& endpoint, const Block& block) {
        return &table_[block.slots + (endpoint.ordinal - block.first) * block.width];
    };
    for (std::uint32_t index = 0; index < endpoints.size(); ++index) {
        const Column column = columns_[endpoints[index].source];
        if (endpoints[index].traits.side != Side::probe) {
            row_of(endpoints[index], blocks_[column.block])[column.position] = index;
        }
    }
    for (Endpoint& endpoint : endpoints) {
        const Column column = columns_[endpoint.source];
        const Block& block = blocks_[column.block];
        if (block.channel.type == Channel::Type::collectives) {
            endpoint.match = Match::unrecorded;  // unless it is a member
            continue;
        }
        if (block.channel.type == Channel::Type::none) [[unlikely]] {
            endpoint.match = static_cast<Match>(block.channel.tag);
        } else {
            join_message(endpoint, block.channel, row_of(endpoint, block)[1 - column.position]);
        }
        endpoint.is_loose_end =
            (endpoint.match == Match::unmatched || endpoint.match == Match::ambiguous) &&
            (endpoint.traits.side == Side::send || endpoint.traits.side == Side::receive);
    }
    for (const Block& block : blocks_) {
        if (block.channel.type == Channel::Type::collectives) {
            join_collectives(block, visit);
        }
    }
    return endpoints;
}

}  // namespace mpitap::matching
