#include "core/analysis/diagnose/message_queues.hpp"

#include <algorithm>
#include <array>
#include <span>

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

ChannelPattern blanked(const OpenOperation& receive, Field field) {
    return blanked(ChannelPattern::of(receive), field);
}

}  // namespace

Channels::const_iterator MessageQueues::find(const ChannelPattern& wanted,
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

Channels::const_iterator MessageQueues::find(const ChannelPattern& wanted) const {
    if (wanted.sender != any && wanted.tag != any) {
        return channels_.find(wanted);
    }
    return find(wanted, channels_.lower_bound(wanted));  // `any` sorts before ranks and tags
}

bool MessageQueues::holds(const ChannelPattern& wanted) const {
    return find(wanted) != channels_.end();
}

MessageQueues::MessageQueues(Channels channels, const std::vector<const OpenOperation*>& receives)
    : channels_(std::move(channels)) {
    std::erase_if(channels_, [](const auto& channel) { return channel.second.count <= 0; });
    std::set<ChannelPattern> exhausted;  // wildcards, whose search may be long
    std::vector<const OpenOperation*> starved;
    for (const OpenOperation* receive : receives) {
        const ChannelPattern wanted = ChannelPattern::of(*receive);
        const bool is_wildcard = wanted.sender == any || wanted.tag == any;
        const auto found = exhausted.contains(wanted) ? channels_.end() : find(wanted);
        if (found == channels_.end()) {
            if (is_wildcard) {
                exhausted.insert(wanted);
            }
            starved.push_back(receive);
            continue;
        }
        served_.insert(receive);
        if (is_wildcard && !is_guessed(wanted.receiver) &&
            find(wanted, std::next(found)) != channels_.end()) {
            guessed_.insert(wanted.receiver);
        }
        if (--channels_.at(found->first).count == 0) {
            channels_.erase(found);
        }
    }
    for (const Field field : std::span(fields).first(channels_.empty() ? 0 : fields.size())) {
        std::vector<const OpenOperation*>& sorted = starved_[static_cast<std::size_t>(field)];
        sorted = starved;
        std::stable_sort(sorted.begin(), sorted.end(), [&](const auto* left, const auto* right) {
            return blanked(*left, field) < blanked(*right, field);
        });
    }
}

std::optional<NearMiss> MessageQueues::near_miss(const ChannelPattern& channel) const {
    for (const Field field : fields) {
        const auto& starved = starved_[static_cast<std::size_t>(field)];
        // Any rank's wildcard would take any message, which says nothing of this one.
        const std::int32_t loose_sender = field == Field::receiver ? channel.sender : any;
        for (const std::int32_t sender : {channel.sender, loose_sender}) {
            for (const std::int32_t tag : {channel.tag, any}) {
                const ChannelPattern wanted =
                    blanked(ChannelPattern{channel.receiver, channel.comm, sender, tag}, field);
                const auto found = std::partition_point(
                    starved.begin(), starved.end(),
                    [&](const auto* receive) { return blanked(*receive, field) < wanted; });
                if (found != starved.end() && !(wanted < blanked(**found, field))) {
                    return NearMiss{field, *found};
                }
            }
        }
    }
    return std::nullopt;
}

}  // namespace mpitap::diagnose
