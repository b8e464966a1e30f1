#include "core/analysis/diagnose/loose_ends.hpp"

#include <algorithm>
#include <utility>

namespace mpitap::diagnose {

using matching::Link;

bool OpenOperation::is_met() const {
    if (side == Side::local) {
        return peer == proc_null;
    }
    // A partitioned transfer also needs its sender's MPI_Pready.
    return match == Match::matched && !(side == Side::receive && info(call).is_partitioned());
}

void Unreceived::merge(const Unreceived& other) {
    const std::int64_t sum = count + other.count;
    if (std::tie(other.start_ns, other.site, other.call, other.bytes) >
        std::tie(start_ns, site, call, bytes)) {
        *this = other;
    }
    count = sum;
}

void LooseEnds::count_message(const OpenOperation& op, bool has_ended) {
    const bool has_channel = op.peer >= 0 && op.tag >= 0;
    Channels& channels = op.match == Match::unmatched ? unmatched : ambiguous;
    if (op.side == Side::send && has_channel) {
        channels[ChannelPattern::of(op)].merge({1, op.start_ns, op.bytes, op.site, op.call});
    } else if (op.side == Side::receive && has_ended && has_channel) {
        --channels[ChannelPattern::of(op)].count;
    } else if (op.side == Side::receive && has_ended) {
        took_unknown_message = true;
    }
}

void LooseEnds::add_request(const OpenOperation& op, bool is_leaked, bool is_listed) {
    const bool is_second_half = std::exchange(latest_request_, op.request) == op.request;
    if (is_leaked) {
        if (is_listed && !is_second_half) {
            ++leaked[{op.site, op.call}];
        }
    } else if (!requests.empty() && requests.back().request == op.request) {
        requests.back().is_partly_met |= op.is_met();
    } else {
        requests.push_back({op.request, op.site, op.call, op.is_met(), is_listed});
    }
}

void LooseEnds::keep(const index::Operation& op, const Job& job, Window window) {
    const OpenOperation kept{op.posting.start, op.request,
                             op.ordinal,       op.bytes(),
                             op.rank,          op.posting.thread,
                             op.peer,          op.tag,
                             op.comm,          op.site,
                             op.call,          op.side,
                             op.match,         op.received_bytes > 0};
    const bool is_open = op.closing == matching::Closing::open;
    if (op.is(Link::loose_end) && op.side != Side::collective) {
        count_message(kept, !is_open);
    } else if (op.is(Link::loose_end) && op.comm != no_comm) {
        members.push_back({CollectiveId::of(kept), kept.start_ns, op.rank, op.peer, op.site,
                           op.call, op.match, op.is(Link::open_collective)});
    }
    if (!is_open) {
        return;
    }
    const bool is_leaked = op.is(Link::leaked);
    if (op.request != no_request) {
        const std::vector<Gap>& gaps = job.ranks[op.rank].gaps;
        const auto may_end_it = [&](const Gap& gap) { return gap.to_ns >= kept.start_ns; };
        add_request(
            kept, is_leaked,
            kept.start_ns <= window.to_ns && std::none_of(gaps.begin(), gaps.end(), may_end_it));
    }
    // Nobody waits for a leaked request, but a receive may still take a message.
    if (op.request == no_request || (!kept.is_met() && (!is_leaked || op.side == Side::receive))) {
        operations.push_back(kept);
    }
}

}  // namespace mpitap::diagnose
