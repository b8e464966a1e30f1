#pragma once

#include <cstdint>

#include "core/model/record.hpp"
#include "core/support/hash.hpp"

namespace mpitap::matching {

/// Where MPI keeps order: the nth send of a channel goes to its nth receive, and the nth calls of
/// a communicator's members are one collective.
struct Channel {
    enum class Type : std::uint32_t {
        messages,
        partitioned,
        collectives,  // `tag` tells persistent ones apart
        none,         // of one rank's operations that took no place anywhere
    };

    Type type = Type::messages;
    std::uint32_t comm = no_comm;
    std::int32_t sender = absent;
    std::int32_t receiver = absent;
    std::int32_t tag = absent;

    bool operator==(const Channel&) const = default;

    [[nodiscard]] std::uint64_t hash() const {
        return IntegerHash{}(IntegerHash{}(pair_key(sender, receiver)) + pair_key(comm, tag) +
                             (static_cast<std::uint64_t>(type) << 28U));
    }
};

struct ChannelHash {
    /// Among the channels of one rank, so cheaper than Channel::hash().
    std::size_t operator()(const Channel& channel) const {
        return IntegerHash{}(
            pair_key(channel.comm * 4099 + channel.tag, channel.sender + channel.receiver));
    }
};

/// A communicator, peer and tag, each of which may stand for all: `no_comm`, `any`.
struct Envelope {
    std::uint32_t comm = no_comm;
    std::int32_t peer = any;
    std::int32_t tag = any;

    template <typename Source>
    static Envelope of(const Source& source) {
        return {source.comm, source.peer, source.tag};
    }

    [[nodiscard]] bool is_wildcard() const { return peer == any || tag == any; }

    /// Whether some message fits both.
    [[nodiscard]] bool meets(const Envelope& other) const {
        return (comm == other.comm || comm == no_comm || other.comm == no_comm) &&
               (peer == other.peer || peer == any || other.peer == any) &&
               (tag == other.tag || tag == any || other.tag == any);
    }

    bool operator==(const Envelope&) const = default;
};

}  // namespace mpitap::matching
