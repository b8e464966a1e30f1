// The messages that were sent and not received when the trace ends.
//
// Only counts matter here, so the answer holds even where threads or an open wildcard keep the
// matcher from saying which send goes with which receive.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "core/matching/operation.hpp"

namespace mpitap::diagnose {

/// A channel, or what a receive or probe asks for; then `sender` and `tag` may be `any`.
struct ChannelPattern {
    std::int32_t receiver = 0;
    std::uint32_t comm = no_comm;
    std::int32_t sender = any;
    std::int32_t tag = any;

    static ChannelPattern of(const matching::Operation& operation);

    bool operator<(const ChannelPattern& other) const {
        return std::tie(receiver, comm, sender, tag) <
               std::tie(other.receiver, other.comm, other.sender, other.tag);
    }
};

struct Unreceived {
    std::int64_t count = 0;       // sends, less receives
    std::int64_t bytes = absent;  // these two are of the latest send
    matching::CallSpan latest;
};

/// An open receive that would take a message but for one field of its envelope.
struct NearMiss {
    enum class Field : std::uint8_t { tag, comm, sender, receiver };

    Field differs = Field::tag;
    const matching::Operation* receive = nullptr;
};

class MessageQueues {
public:
    /// A send, or a receive that has ended, for which the matcher named no partner.
    void add(const matching::Operation& operation);

    /// Lets the open receives without a partner take what fits them, in the order given. They must
    /// outlive this object.
    void deliver(std::span<const matching::Operation* const> receives);

    // The rest come after deliver().
    [[nodiscard]] bool has_message_for(const matching::Operation& receive) const {
        return served_.contains(&receive);
    }
    [[nodiscard]] bool holds(const ChannelPattern& wanted) const;
    /// Whether a wildcard of this rank had a choice, so that what is left for it is a guess.
    [[nodiscard]] bool is_guessed(std::int32_t receiver) const {
        return guessed_.contains(receiver);
    }
    [[nodiscard]] const std::map<ChannelPattern, Unreceived>& unreceived() const {
        return channels_;
    }
    [[nodiscard]] std::optional<NearMiss> near_miss(const ChannelPattern& channel) const;

private:
    using Channels = std::map<ChannelPattern, Unreceived>;

    [[nodiscard]] Channels::const_iterator find(const ChannelPattern& wanted,
                                                Channels::const_iterator from) const;
    [[nodiscard]] Channels::const_iterator find(const ChannelPattern& wanted) const;

    Channels channels_;
    std::set<const matching::Operation*> served_;
    std::set<std::int32_t> guessed_;
    /// The receives that got nothing, by their envelope with one field blanked.
    std::map<std::pair<NearMiss::Field, ChannelPattern>, const matching::Operation*> starved_;
};

}  // namespace mpitap::diagnose
