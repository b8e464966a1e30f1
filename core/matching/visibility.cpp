#include "core/matching/visibility.hpp"

#include <algorithm>

namespace mpitap::matching {
namespace {

/// Each is searched for every message, so more than this become one that covers them all.
constexpr std::size_t most_losses = 64;

}  // namespace

Visibility::Visibility(const Job& job) : ranks_(job.ranks.size()), losses_(job.ranks.size()) {
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
        ranks_[rank].recorded = job.ranks[rank].present && job.ranks[rank].selected;
    }
}

void Visibility::lose_count(std::int32_t rank, Side side, Envelope envelope, std::uint64_t order) {
    Losses& losses = losses_[rank];
    ranks_[rank].has_losses = true;
    if (losses.all.size() >= most_losses) {
        envelope = {};
        for (const Loss& loss : losses.all) {
            order = loss.side == side ? std::min(order, loss.order) : order;
        }
        std::erase_if(losses.all, [&](const Loss& loss) { return loss.side == side; });
    }
    if (envelope.comm == no_comm) {
        losses.newer_comms.clear();
    }
    for (Loss& loss : losses.all) {
        if (loss.side == side && loss.envelope == envelope) {
            loss.order = std::min(loss.order, order);
            return;
        }
    }
    losses.all.push_back({side, envelope, order});
}

void Visibility::note_creation(std::int32_t rank, std::uint32_t comm) {
    if (has_losses(rank)) {
        std::vector<std::uint32_t>& comms = losses_[rank].newer_comms;
        comms.insert(std::upper_bound(comms.begin(), comms.end(), comm), comm);
    }
}

bool Visibility::finds_loss(std::int32_t rank, Side side, const Envelope& envelope,
                            std::uint64_t before) const {
    const Losses& losses = losses_[rank];
    const bool newer =
        std::binary_search(losses.newer_comms.begin(), losses.newer_comms.end(), envelope.comm);
    return std::any_of(losses.all.begin(), losses.all.end(), [&](const Loss& loss) {
        return loss.side == side && loss.order < before && loss.envelope.meets(envelope) &&
               !(newer && loss.envelope.comm == no_comm);
    });
}

}  // namespace mpitap::matching
