#include "core/matching/channels.hpp"

#include <algorithm>
#include <utility>

namespace mpitap::matching {
namespace {

/// Idle channels are forgotten above this, for programs that use each tag once.
constexpr std::size_t kept_channels = std::size_t{1} << 14U;

Queue& queue_of(Channel& channel, const Tracked& op) {
    return op.side == Side::send ? channel.sends : channel.receives;
}

bool holds_wildcards(const Channel& channel) {
    return channel.key.sender == any || channel.key.tag == any;
}

std::int64_t weight_of(const Tracked& op) { return op.hidden ? op.bytes : 1; }

}  // namespace

void Queue::insert(Tracked& op) {
    Tracked* before = first != nullptr && op.order < first->order ? nullptr : last;
    while (before != nullptr && before->order > op.order) {
        before = before->previous;
    }
    insert_after(before, op);
}

void Queue::insert_after(Tracked* before, Tracked& op) {
    Tracked*& link = before != nullptr ? before->next : first;
    op.previous = before;
    op.next = link;
    (link != nullptr ? link->previous : last) = &op;
    link = &op;
}

void Queue::remove(Tracked& op) {
    (op.previous != nullptr ? op.previous->next : first) = op.next;
    (op.next != nullptr ? op.next->previous : last) = op.previous;
}

Channels::Channels(const Job& job, Ledger& ledger, Visibility& visibility)
    : ledger_(ledger), visibility_(visibility), ranks_(job.ranks.size()) {
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
        ranks_[rank].threaded = job.ranks[rank].threads > 1;
    }
}

Channel& Channels::channel_of(const Tracked& op) {
    const bool sends = op.side == Side::send;
    const ChannelKey key{op.comm, sends ? op.rank : op.peer, sends ? op.peer : op.rank, op.tag,
                         info(op.call).is_partitioned()};
    const auto found = channels_.find(key);
    return found != channels_.end() ? *found->second : add_channel(key);
}

Channel& Channels::add_channel(const ChannelKey& key) {
    if (channels_.size() >= tidy_at_) {
        for (auto entry = channels_.begin(); entry != channels_.end();) {
            Channel* idle = entry->second;
            if (idle->sends.first == nullptr && idle->receives.first == nullptr && !idle->held_up) {
                pool_.free(idle);
                entry = channels_.erase(entry);
            } else {
                ++entry;
            }
        }
        // Room for the steady channels of a wide job, and no scan for a few new ones.
        tidy_at_ = std::max({kept_channels, 32 * ranks_.size(), 2 * channels_.size(),
                             channels_.bucket_count() / 4});
    }
    Channel* channel = pool_.make();
    channel->key = key;
    channels_.emplace(key, channel);
    return *channel;
}

/// Decides an operation that has no partner to find, or may or may not have taken a message.
bool Channels::takes_no_place(Tracked& op) {
    if (op.closing == Closing::cancelled) {
        ledger_.decide(op, Match::needless);
    } else if (op.closed && op.cancel_asked) {
        visibility_.lose_count(op.rank, op.side, Envelope::of(op), op.order);
        ledger_.decide(op, op.closing == Closing::freed ? Match::needless : Match::ambiguous);
    } else if (op.comm == no_comm || (op.peer != any && !visibility_.is_recorded(op.peer))) {
        ledger_.decide(op, Match::unrecorded);
    } else {
        return false;
    }
    return true;
}

void Channels::enter(Tracked& op) {
    if (takes_no_place(op)) {
        return;
    }
    if (!op.is_wildcard()) {
        place(op);
    } else if (op.side != Side::receive) {
        ledger_.decide(op, Match::unmatched);  // a probe that never returned
    } else if (op.closed && op.closing != Closing::open) {
        visibility_.lose_count(op.rank, op.side, Envelope::of(op), op.order);
        ledger_.decide(op, Match::ambiguous);
    } else {
        op.channel = &channel_of(op);
        op.channel->receives.insert(op);
        ++ranks_[op.rank].wildcards;
    }
}

void Channels::place(Tracked& op) {
    Channel& channel = channel_of(op);
    op.channel = &channel;
    queue_of(channel, op).insert(op);
    note_served(channel, op);
    drain(channel);
}

void Channels::note_served(Channel& channel, const Tracked& op) {
    // Another thread may cancel an earlier receive while this one's call is under way.
    if (op.side != Side::send && op.is_completed() && op.order > channel.served_order &&
        !ranks_[op.rank].threaded) {
        channel.served_order = op.order;
        channel.served_ns = op.completion.end;
    }
}

void Channels::remove(Tracked& op) {
    queue_of(*op.channel, op).remove(op);
    op.channel = nullptr;
}

void Channels::close(Tracked& op) {
    Channel& channel = *op.channel;
    if (holds_wildcards(channel)) {
        resolve_wildcard(op);
        return;
    }
    if (op.closing == Closing::cancelled || op.cancel_asked) {
        remove(op);
        takes_no_place(op);
    } else {
        note_served(channel, op);
    }
    drain(channel);
}

void Channels::resolve_wildcard(Tracked& op) {
    const std::int32_t rank = op.rank;
    remove(op);
    --ranks_[rank].wildcards;
    enter(op);
    release_held_up(rank);
}

void Channels::lose_wildcard(Tracked& op, Match match) {
    remove(op);
    --ranks_[op.rank].wildcards;
    visibility_.lose_count(op.rank, op.side, Envelope::of(op), op.order);
    ledger_.decide(op, match);
}

void Channels::release_held_up(std::int32_t rank) {
    released_.clear();
    released_.swap(ranks_[rank].held_up);
    for (Channel* channel : released_) {
        channel->held_up = false;
        drain(*channel);
    }
}

/// An earlier wildcard that may yet turn out to have taken the message of the receive at `order`.
Tracked* Channels::wildcard_before(const Channel& channel, std::uint64_t order) const {
    const ChannelKey& key = channel.key;
    if (ranks_[key.receiver].wildcards == 0) {
        return nullptr;
    }
    for (const auto& [sender, tag] : {std::pair{any, key.tag}, {any, any}, {key.sender, any}}) {
        const Channel* found = find({key.comm, sender, key.receiver, tag, key.partitioned});
        Tracked* wildcard = found != nullptr ? found->receives.first : nullptr;
        if (wildcard != nullptr && wildcard->order < order) {
            return wildcard;
        }
    }
    return nullptr;
}

void Channels::drain(Channel& channel) {
    while (channel.sends.first != nullptr && channel.receives.first != nullptr) {
        if (!is_certain(channel)) {
            return;
        }
        if (wildcard_before(channel, channel.receives.first->order) != nullptr) {
            if (!std::exchange(channel.held_up, true)) {
                ranks_[channel.key.receiver].held_up.push_back(&channel);
            }
            return;
        }
        match_first(channel);
    }
    if (visibility_.has_losses(channel.key.sender) ||
        visibility_.has_losses(channel.key.receiver)) {
        drop_hopeless(channel);
    }
}

/// Whether the first send and the first receive can no longer be cancelled.
bool Channels::is_certain(const Channel& channel) const {
    const Tracked& send = *channel.sends.first;
    const Tracked& receive = *channel.receives.first;
    const bool passed = receive.order < channel.served_order;
    if (!receive.closed && (receive.cancel_asked || receive.outlived_pause || !passed)) {
        return false;
    }
    if (send.closed) {
        return true;
    }
    const std::int64_t arrival = receive.is_completed() ? receive.completion.end
                                 : passed               ? channel.served_ns
                                                        : never;
    return !send.cancel_asked && !send.outlived_pause && ranks_[send.rank].now >= arrival;
}

void Channels::match_first(Channel& channel) {
    Tracked& send = *channel.sends.first;
    Tracked& receive = *channel.receives.first;
    if (receive.outlived_pause) {  // and nothing since has shown that it was not cancelled
        visibility_.lose_count(receive.rank, Side::receive, Envelope::of(receive),
                               receive.order - 1);
    }
    Match match = Match::matched;
    if (send.doubtful || receive.doubtful || lost_count(channel.key, Side::send, send.order) ||
        lost_count(channel.key, Side::receive, receive.order)) {
        match = Match::ambiguous;
    } else if (send.hidden || receive.hidden) {
        match = send.evicted || receive.evicted ? Match::overflow : Match::unrecorded;
    }
    if (receive.side == Side::probe) {
        remove(receive);
        ledger_.decide(receive, match, match == Match::matched ? &send : nullptr);
    } else if (match == Match::matched) {
        remove(send);
        remove(receive);
        ledger_.pair(send, receive);
    } else {
        const std::int64_t count = std::min(weight_of(send), weight_of(receive));
        consume(send, count, match);
        consume(receive, count, match);
    }
}

void Channels::consume(Tracked& op, std::int64_t count, Match match) {
    if (count < weight_of(op)) {
        op.bytes -= count;
    } else {
        remove(op);
        ledger_.decide(op, match);
    }
}

bool Channels::lost_count(const ChannelKey& key, Side side, std::uint64_t before) const {
    return side == Side::send
               ? visibility_.lost_count(key.sender, side, {key.comm, key.receiver, key.tag}, before)
               : visibility_.lost_count(key.receiver, side, {key.comm, key.sender, key.tag},
                                        before);
}

/// With one queue empty and its count lost, nothing in the other can get a certain partner.
void Channels::drop_hopeless(Channel& channel) {
    if (channel.receives.first != nullptr) {
        if (lost_count(channel.key, Side::send)) {
            decide_leftovers(channel, channel.receives, channel.key.sender);
        }
    } else if (lost_count(channel.key, Side::receive) &&
               wildcard_before(channel, last_order) == nullptr) {
        decide_leftovers(channel, channel.sends, channel.key.receiver);
    }
}

void Channels::decide_leftovers(const Channel& channel, Queue& queue, std::int32_t partner) {
    Match match = visibility_.is_paused(partner) ? Match::unrecorded : Match::unmatched;
    if (lost_count(channel.key, Side::send) || lost_count(channel.key, Side::receive)) {
        match = Match::ambiguous;
    }
    while (queue.first != nullptr) {
        Tracked& op = *queue.first;
        consume(op, weight_of(op), op.doubtful ? Match::ambiguous : match);
    }
}

void Channels::evict(Tracked& op) {
    Channel& channel = *op.channel;
    const std::int32_t rank = op.rank;
    if (holds_wildcards(channel)) {
        lose_wildcard(op, Match::overflow);
    } else if (op.side == Side::probe) {
        consume(op, 1, Match::overflow);
    } else if (!op.hidden) {
        if (op.cancel_asked || op.outlived_pause) {
            visibility_.lose_count(rank, op.side, Envelope::of(op), op.order);
        }
        // A placeholder cannot be split to let a wildcard in.
        while (Tracked* wildcard =
                   op.side == Side::send ? nullptr : wildcard_before(channel, op.order)) {
            lose_wildcard(*wildcard, Match::overflow);
        }
        Tracked* holder = op.previous;
        if (holder == nullptr || !holder->evicted) {
            holder = &ledger_.make_placeholder(rank, op.side, 0);
            holder->evicted = true;
            holder->channel = &channel;
            queue_of(channel, op).insert_after(&op, *holder);
        }
        holder->order = op.order;
        ++holder->bytes;
        consume(op, 1, Match::overflow);
    }
    release_held_up(rank);
}

void Channels::finish() {
    // A receive that no send can fit is unmatched, whatever the open wildcards did.
    for (const auto& [key, channel] : channels_) {
        if (!holds_wildcards(*channel) && channel->sends.first == nullptr) {
            decide_leftovers(*channel, channel->receives, key.sender);
        }
    }
    for (const auto& [key, channel] : channels_) {
        while (holds_wildcards(*channel) && channel->receives.first != nullptr) {
            lose_wildcard(*channel->receives.first, Match::unmatched);
        }
    }
    for (const auto& [key, channel] : channels_) {
        if (!holds_wildcards(*channel)) {
            drain(*channel);
            decide_leftovers(*channel, channel->sends, key.receiver);
            decide_leftovers(*channel, channel->receives, key.sender);
        }
    }
}

}  // namespace mpitap::matching
