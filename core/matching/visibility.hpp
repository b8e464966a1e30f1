// What the trace does not show of one rank, which tells why an operation has no partner there.
#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <map>
#include <tuple>
#include <vector>

#include "core/matching/channel.hpp"
#include "core/matching/link.hpp"

namespace mpitap::matching {

/// The channels on which a rank made an unknown number of operations.
class Losses {
public:
    void add(Side side, Envelope envelope);
    /// Nothing can have been lost on a communicator before it was made.
    void note_creation(std::uint32_t comm);

    [[nodiscard]] bool empty() const { return losses_.empty(); }
    [[nodiscard]] bool has(Side side, const Envelope& envelope) const {
        return !losses_.empty() && find(side, envelope);
    }

    auto fields() { return std::tie(losses_, newer_comms_); }

private:
    struct Loss {
        Side side;
        Envelope envelope;

        bool operator==(const Loss&) const = default;
    };

    [[nodiscard]] bool find(Side side, const Envelope& envelope) const;

    std::vector<Loss> losses_;
    std::vector<std::uint32_t> newer_comms_;  // sorted; made since the last loss on all comms
};

struct Visibility {
    bool recorded = false;
    bool paused = false;  // at its end
    Losses losses;
    /// Receives that never ended, and may or may not have taken a message.
    Losses open_receives;
    /// For its sends and for all else: the ordinal after the last that a pause hid.
    std::array<tsl::robin_map<Channel, std::uint64_t, ChannelHash>, 2> hidden_below;
    /// By communicator, the ranks that its neighbourhood collectives receive from.
    std::map<std::uint32_t, std::vector<std::int32_t>> sources;

    [[nodiscard]] bool hides(Side side, const Channel& channel, std::uint64_t ordinal) const {
        const auto& channels = hidden_below[side == Side::send ? 0 : 1];
        const auto found = channels.find(channel);
        return found != channels.end() && ordinal < found->second;
    }

    auto fields() {
        return std::tie(recorded, paused, losses, open_receives, hidden_below, sources);
    }
};

}  // namespace mpitap::matching
