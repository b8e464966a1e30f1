// The messages that were sent and not received when the trace ends.
//
// Only counts matter here, so the answer holds even where threads or an open wildcard hide which
// send goes with which receive.
#pragma once

#include <array>
#include <optional>
#include <set>
#include <vector>

#include "core/analysis/diagnose/loose_ends.hpp"

namespace mpitap::diagnose {

/// An open receive that would take a message but for one field of its envelope.
struct NearMiss {
    enum class Field : std::uint8_t { tag, comm, sender, receiver };

    Field differs = Field::tag;
    const OpenOperation* receive = nullptr;
};

class MessageQueues {
public:
    MessageQueues() = default;
    /// Lets the open receives without a partner take what fits them, in the order given. They must
    /// outlive this object.
    MessageQueues(Channels channels, const std::vector<const OpenOperation*>& receives);

    [[nodiscard]] bool has_message_for(const OpenOperation& receive) const {
        return served_.contains(&receive);
    }
    [[nodiscard]] bool holds(const ChannelPattern& wanted) const;
    /// Whether a wildcard of this rank had a choice, so that what is left for it is a guess.
    [[nodiscard]] bool is_guessed(std::int32_t receiver) const {
        return guessed_.contains(receiver);
    }
    [[nodiscard]] const Channels& unreceived() const { return channels_; }
    [[nodiscard]] std::optional<NearMiss> near_miss(const ChannelPattern& channel) const;

private:
    [[nodiscard]] Channels::const_iterator find(const ChannelPattern& wanted,
                                                Channels::const_iterator from) const;
    [[nodiscard]] Channels::const_iterator find(const ChannelPattern& wanted) const;

    Channels channels_;
    std::set<const OpenOperation*> served_;
    std::set<std::int32_t> guessed_;
    /// For each field, the receives that got nothing, sorted by the rest of their envelope.
    std::array<std::vector<const OpenOperation*>, 4> starved_;
};

}  // namespace mpitap::diagnose
