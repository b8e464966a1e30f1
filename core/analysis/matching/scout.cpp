#include "core/analysis/matching/scout.hpp"

#include "core/analysis/matching/postings.hpp"

namespace mpitap::matching {

void Scout::explore(std::span<const Event> events, std::span<const Requests> requests,
                    const Channels& channels) {
    operations_.clear();
    channels_.clear();
    for (const Event& event : events) {
        __builtin_prefetch(&requests[event.rank]);
    }
    for (const Event& event : events) {
        const Side side = side_of(event->call);
        if (side == Side::send) {
            channels_.push_back(channels.find({event->comm, event.rank, event->peer, event->tag}));
        } else if (side == Side::receive) {
            channels_.push_back(channels.find({event->comm, event->peer, event.rank, event->tag}));
        }
    }
    for (const Event& event : events) {
        for (const Record& record : event.records()) {
            if (record.request != no_request) {
                operations_.push_back(requests[event.rank].find(record.request));
            }
        }
    }
    for (const Tracked* op : operations_) {
        prefetch_unless_null(op);
    }
    for (const Tracked* op : operations_) {
        channels_.push_back(op != nullptr ? op->channel : nullptr);
    }
    for (const Channel* channel : channels_) {
        prefetch_unless_null(channel);
    }
    for (const Channel* channel : channels_) {
        if (channel != nullptr) {
            prefetch_unless_null(channel->sends.first);
            prefetch_unless_null(channel->receives.first);
        }
    }
}

}  // namespace mpitap::matching
