#include "merge/clocks/router.hpp"

#include <algorithm>

namespace mpitap::clocks {

std::span<const Event> Parcel::events() {
    const Record* next = records_.data();
    for (Event& event : events_) {
        event.head = next;
        next += 1 + event.part_count;
    }
    return events_;
}

void Parcel::clear() {
    records_.clear();
    events_.clear();
}

Router::Router(const Job& job, std::size_t parcels)
    : job_(job), ranks_(job.ranks.size()), comm_spans_hosts_(job.comms.size()) {
    for (std::size_t rank = 0; rank < ranks_.size(); ++rank) {
        ranks_[rank].host = job.ranks[rank].host;
        ranks_[rank].parcel = 1 + job.ranks[rank].host % (parcels - 1);
    }
}

bool Router::spans_hosts(std::uint32_t comm) {
    std::optional<bool>& spans = comm_spans_hosts_[comm];
    if (!spans) {
        std::vector<std::int32_t> ranks = job_.comms[comm].members.expanded();
        std::erase_if(ranks, [](std::int32_t rank) { return rank < 0; });
        spans = std::any_of(ranks.begin(), ranks.end(),
                            [&](std::int32_t rank) { return !is_local(ranks.front(), rank); });
    }
    return *spans;
}

/// `posting` is the event's head, its receiving half or something that it started.
inline void Router::route_posting(const Event& event, const Record& posting, Kind kind) {
    Rank& rank = ranks_[event.rank];
    const std::uint64_t request = posting.part == Part::started ? posting.request : event->request;
    if (kind >= Kind::barrier) {
        if (posting.comm != no_comm && spans_hosts(posting.comm)) {
            parcels_[0].add(event);
            if (posting.part == Part::started) {
                parcels_[0].add_part(posting);
            }
            if (request != no_request) {
                rank.collectives.insert(request);
            }
        }
        return;
    }
    const bool is_send = kind == Kind::send;
    if (is_local(event.rank, posting.peer)) {
        if (!is_send && request != no_request) {
            rank.local_receives.insert(request);
        }
    } else if (posting.peer >= 0 || (posting.peer == any && !is_send)) {
        Record& head = parcels_[is_send ? ranks_[posting.peer].parcel : rank.parcel].add(event);
        head.call = is_send ? Call::Send : Call::Recv;
        head.request = is_send ? no_request : request;  // when a send ends does not matter
        head.peer = posting.peer;
        head.tag = posting.tag;
        head.comm = posting.comm;
    }
}

inline void Router::route_ends(const Event& event) {
    Rank& rank = ranks_[event.rank];
    std::uint32_t told = 0;  // a bit for each parcel
    const auto tell = [&](std::uint32_t parcel, const Record& part) -> Record& {
        if ((told >> parcel & 1U) == 0) {
            parcels_[parcel].add(event);
            told |= 1U << parcel;
        }
        return parcels_[parcel].add_part(part);
    };
    for (const Record& part : event.parts()) {
        const bool stayed_local = is_local(event.rank, part.peer);
        if (event->call == Call::Cancel) {
            tell(rank.parcel, part);
        } else if (part.part != Part::completed && event->call != Call::Request_free) {
            continue;
        } else if (!rank.collectives.empty() && rank.collectives.erase(part.request) != 0) {
            tell(0, part);
        } else if ((part.peer >= 0 && !stayed_local) || rank.local_receives.empty() ||
                   rank.local_receives.erase(part.request) == 0) {
            // A wildcard that took a local message took none that its matcher knows of.
            tell(rank.parcel, part).flags |= stayed_local ? flags::cancelled : 0;
        }
    }
}

/// Pauses hide calls, and a new communicator's counts are whole even after lost events.
void Router::tell_all(const Event& event) {
    for (Parcel& parcel : parcels_) {
        Record& head = parcel.add(event);
        if (info(head.call).is_mpi()) {
            head.call = Call::Comm_join;  // which makes a communicator and is no collective
            head.request = no_request;
        }
        for (const Record& part : event.parts()) {
            if (part.part == Part::created || part.part >= Part::skipped_sends) {
                parcel.add_part(part);
            }
        }
    }
}

inline void Router::route(const Event& event) {
    const CallInfo& call = info(event->call);
    if (call.is_persistent() || event->is(flags::folded)) {
        return;
    }
    switch (call.kind) {
        case Kind::send:
        case Kind::receive:
        case Kind::matched_probe:
            return route_posting(event, *event.head, call.kind);
        case Kind::send_receive:
        case Kind::start:
            if (call.kind == Kind::send_receive) {
                route_posting(event, *event.head, Kind::send);
            }
            for (const Record& part : event.parts()) {
                if (part.part == Part::receive_half) {
                    route_posting(event, part, Kind::receive);
                } else if (part.part == Part::started && !info(part.call).is_partitioned()) {
                    route_posting(event, part, info(part.call).kind);
                }
            }
            return;
        case Kind::resume:
        case Kind::wait:
        case Kind::test:
        case Kind::cancel:
        case Kind::request_free:
            route_ends(event);
            break;
        case Kind::object_free:
            parcels_[0].add(event);
            break;
        default:
            if (call.is_ordered_on_comm()) {
                route_posting(event, *event.head, call.kind);
            }
    }
    const bool creates = call.kind >= Kind::comm_dup && call.kind <= Kind::comm_join;
    if (call.kind == Kind::pause || call.kind == Kind::resume ||
        (creates && !job_.ranks[event.rank].gaps.empty())) {
        tell_all(event);
    }
}

void Router::route(std::span<const Event> events, std::span<Parcel> parcels) {
    parcels_ = parcels;
    for (const Event& event : events) {
        route(event);
    }
}

}  // namespace mpitap::clocks
