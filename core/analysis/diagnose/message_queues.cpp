#include "core/analysis/diagnose/message_queues.hpp"

#include <array>

namespace mpitap::diagnose {
namespace {

using Field = NearMiss::Field;

/// The likeliest mistake first.
constexpr std::array fields{Field::tag, Field::comm, Field::sender, Field::receiver};

ChannelPattern blanked(ChannelPattern envelope, Field field) {
    envelope.tag = field == Field::tag ? absent : envelope.tag;
    envelope.comm = field == Field::comm ? no_comm : envelope.comm;
    envelope.sender = field == Field::sender ? absent : envelope.sender;
    envelope.receiver = field == Field::receiver ? absent : envelope.receiver;
    return envelope;
}

}  // namespace

ChannelPattern ChannelPattern::of(const matching::Operation& operation) {
    return operation.side == matching::Side::send
               ? ChannelPattern{operation.peer, operation.comm, operation.rank, operation.tag}
               : ChannelPattern{operation.rank, operation.comm, operation.peer, operation.tag};
}

void MessageQueues::add(const matching::Operation& operation) {
    const auto channel = channels_.try_emplace(ChannelPattern::of(operation)).first;
    Unreceived& messages = channel->second;
    if (operation.side == matching::Side::send &&
        operation.posting.start >= messages.latest.start) {
        messages.bytes = operation.bytes;
        messages.latest = operation.posting;
        messages.latest.site = operation.site;
        messages.latest.call = operation.call;
    }
    messages.count += operation.side == matching::Side::send ? 1 : -1;
    if (messages.count == 0) {
        channels_.erase(channel);
    }
}

MessageQueues::Channels::const_iterator MessageQueues::find(const ChannelPattern& wanted,
                                                            Channels::const_iterator from) const {
    for (; from != channels_.end(); ++from) {
        const ChannelPattern& channel = from->first;
        if (channel.receiver != wanted.receiver || channel.comm != wanted.comm ||
            (wanted.sender != any && channel.sender != wanted.sender)) {
            break;
        }
        if (wanted.tag == any || channel.tag == wanted.tag) {
            return from;
        }
    }
    return channels_.end();
}

MessageQueues::Channels::const_iterator MessageQueues::find(const ChannelPattern& wanted) const {
    return find(wanted, channels_.lower_bound(wanted));  // `any` sorts before ranks and tags
}

bool MessageQueues::holds(const ChannelPattern& wanted) const {
    return find(wanted) != channels_.end();
}

void MessageQueues::deliver(std::span<const matching::Operation* const> receives) {
    std::erase_if(channels_, [](const auto& channel) { return channel.second.count < 0; });
    std::set<ChannelPattern> exhausted;
    for (const matching::Operation* receive : receives) {
        const ChannelPattern wanted = ChannelPattern::of(*receive);
        const auto found = exhausted.contains(wanted) ? channels_.end() : find(wanted);
        if (found == channels_.end()) {
            exhausted.insert(wanted);
            for (const Field field : fields) {
                starved_.try_emplace({field, blanked(wanted, field)}, receive);
            }
            continue;
        }
        served_.insert(receive);
        if ((wanted.sender == any || wanted.tag == any) && !is_guessed(wanted.receiver) &&
            find(wanted, std::next(found)) != channels_.end()) {
            guessed_.insert(wanted.receiver);
        }
        if (--channels_.at(found->first).count == 0) {
            channels_.erase(found);
        }
    }
}

std::optional<NearMiss> MessageQueues::near_miss(const ChannelPattern& channel) const {
    for (const Field field : fields) {
        // Any rank's wildcard would take any message, which says nothing of this one.
        const std::int32_t loose_sender = field == Field::receiver ? channel.sender : any;
        for (const std::int32_t sender : {channel.sender, loose_sender}) {
            for (const std::int32_t tag : {channel.tag, any}) {
                const ChannelPattern wanted{channel.receiver, channel.comm, sender, tag};
                const auto found = starved_.find({field, blanked(wanted, field)});
                if (found != starved_.end()) {
                    return NearMiss{field, found->second};
                }
            }
        }
    }
    return std::nullopt;
}

}  // namespace mpitap::diagnose
