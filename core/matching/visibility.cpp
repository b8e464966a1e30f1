#include "core/matching/visibility.hpp"

#include <algorithm>

namespace mpitap::matching {

void Losses::add(Side side, Envelope envelope) {
    // Each is searched for every message, so more than this become one that covers them all.
    constexpr std::size_t most = 64;
    if (losses_.size() >= most) {
        envelope = {};
        std::erase_if(losses_, [&](const Loss& loss) { return loss.side == side; });
    }
    if (envelope.comm == no_comm) {
        newer_comms_.clear();
    }
    if (std::find(losses_.begin(), losses_.end(), Loss{side, envelope}) == losses_.end()) {
        losses_.push_back({side, envelope});
    }
}

void Losses::note_creation(std::uint32_t comm) {
    if (!losses_.empty()) {
        newer_comms_.insert(std::upper_bound(newer_comms_.begin(), newer_comms_.end(), comm), comm);
    }
}

bool Losses::find(Side side, const Envelope& envelope) const {
    const bool newer = std::binary_search(newer_comms_.begin(), newer_comms_.end(), envelope.comm);
    return std::any_of(losses_.begin(), losses_.end(), [&](const Loss& loss) {
        return loss.side == side && loss.envelope.meets(envelope) &&
               !(newer && loss.envelope.comm == no_comm);
    });
}

}  // namespace mpitap::matching
