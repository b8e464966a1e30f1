#include "core/matching/placement.hpp"

namespace mpitap::matching {

Placement::Placement(const Job& job, Ledger& ledger, Visibility& visibility)
    : ledger_(ledger),
      channels_(job, ledger, visibility),
      collectives_(job, ledger, visibility),
      under_way_(job.ranks.size()) {
    for (const RankInfo& rank : job.ranks) {
        threaded_.push_back(rank.threads > 1);
    }
}

void Placement::enter(std::span<Tracked* const> ops) {
    const std::int32_t rank = ops.front()->rank;
    const bool threaded = threaded_[rank];
    const std::size_t others = threaded ? under_way_[rank].size() : 0;
    for (Tracked* op : ops) {
        if (op->is_decided()) {
            continue;
        }
        if (!unstarted_.empty() && info(op->call).is_partitioned()) {
            const PartitionedKey key{rank, info(op->call).kind, op->comm, op->peer, op->tag};
            op->doubtful = twinned_.contains(key);
            if (!op->doubtful) {
                unstarted_.erase(key);
            }
        }
        if (op->side == Side::collective) {
            collectives_.enter(*op);
        } else if (threaded) {
            hold_until_return(*op, others);
        } else {
            channels_.enter(*op);
        }
    }
}

void Placement::hold_until_return(Tracked& op, std::size_t others) {
    std::vector<Tracked*>& under_way = under_way_[op.rank];
    for (std::size_t index = 0; index < others; ++index) {
        Tracked& other = *under_way[index];
        if ((op.side == Side::send) == (other.side == Side::send) &&
            Envelope::of(op).meets(Envelope::of(other))) {
            op.doubtful = op.doubtful || other.side != Side::probe;
            other.doubtful = other.doubtful || op.side != Side::probe;
        }
    }
    under_way.push_back(&op);
}

void Placement::place_returned(std::int32_t rank, std::int64_t now) {
    std::erase_if(under_way_[rank], [&](Tracked* op) {
        if (op->posting.end > now) {
            return false;
        }
        op->order = ledger_.next_order();
        channels_.enter(*op);
        return true;
    });
}

void Placement::note_partitioned(std::int32_t rank, const Record& init) {
    const PartitionedKey key{rank, info(init.call).kind, init.comm, init.peer, init.tag};
    if (!unstarted_.insert(key).second) {
        twinned_.insert(key);
    }
}

void Placement::doubt_under_way(std::int32_t rank, Side side, const Envelope& envelope) {
    for (Tracked* op : under_way_[rank]) {
        if ((op->side == Side::send) == (side == Side::send) && envelope.meets(Envelope::of(*op))) {
            op->doubtful = true;
        }
    }
}

void Placement::evict(std::span<Tracked* const> ops) {
    for (Tracked* op : ops) {
        if (op->channel != nullptr) {
            channels_.evict(*op);
        } else if (op->instance != nullptr) {
            op->instance->doomed = true;
        }
    }
    collectives_.evict();
}

void Placement::finish() {
    for (std::size_t rank = 0; rank < under_way_.size(); ++rank) {
        advance(static_cast<std::int32_t>(rank), never);
    }
    channels_.finish();
    collectives_.finish();
}

}  // namespace mpitap::matching
