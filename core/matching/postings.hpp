// What a record says about an operation.
#pragma once

#include <algorithm>
#include <span>

#include "core/matching/ledger.hpp"
#include "core/matching/visibility.hpp"

namespace mpitap::matching {

/// Of the head of a call: the sending half of a Sendrecv.
inline Side side_of(Call call) {
    const Kind kind = info(call).kind;
    switch (kind) {
        case Kind::send:
        case Kind::send_receive:
            return Side::send;
        case Kind::receive:
        case Kind::matched_probe:
            return Side::receive;
        case Kind::probe:
            return Side::probe;
        default:
            return kind >= Kind::barrier && kind <= Kind::file_open ? Side::collective
                                                                    : Side::local;
    }
}

inline void describe(Tracked& op, const Record& record, Call call, Side side) {
    op.request = record.request;
    op.peer = record.peer;
    op.tag = record.tag;
    op.comm = record.comm;
    op.site = record.site;
    op.call = call;
    op.side = side != Side::collective && record.peer == proc_null ? Side::local : side;
    if (op.side == Side::local) {
        op.match = Match::needless;
    }
    if (side == Side::send) {
        op.bytes = record.sent_bytes;
    } else if (side == Side::receive || side == Side::probe) {
        op.bytes = record.received_bytes;
    } else {
        op.bytes = std::max(record.sent_bytes, record.received_bytes);
        op.sends_data = record.sent_bytes > 0;
        op.receives_data = record.received_bytes > 0;
    }
}

/// Takes what a `completed` part tells.
inline void apply_arrival(Tracked& op, const Record& part) {
    if (op.side == Side::receive) {
        op.peer = op.peer == any && part.peer != absent ? part.peer : op.peer;
        op.tag = op.tag == any && part.tag >= 0 ? part.tag : op.tag;
    }
    if (op.side != Side::send && !op.hidden && part.received_bytes > op.bytes) {
        op.bytes = part.received_bytes;
    }
}

/// Tells a wildcard at its posting how it will end, where the rank has said so.
void apply_late_outcome(Tracked& op, std::span<const LateOutcome> outcomes);

/// Whether a call that failed still took its place. Where that is unknowable, the count is lost.
bool survives_failure(const Event& event, Visibility& visibility, std::uint64_t order);

}  // namespace mpitap::matching
