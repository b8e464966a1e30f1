#include "core/analysis/diagnose/needs.hpp"

#include <algorithm>

namespace mpitap::diagnose {
namespace {

/// A call that has lasted this long is not about to return by itself. Launchers take up to two
/// seconds to end after their ranks.
constexpr std::int64_t long_enough_ns = 3'000'000'000;
/// What every MPI buffers and what none does, unless the trace shows that it did.
constexpr std::int64_t always_buffered_bytes = 1 << 10;
constexpr std::int64_t most_buffered_bytes = 1 << 18;
/// Keeps the cost linear when each rank names another root.
constexpr std::size_t most_call_groups = 8;

bool is_synchronous(Call call) {
    return info(call).name.starts_with("MPI_Ssend") || info(call).name.starts_with("MPI_Issend");
}

bool is_buffered(Call call) {
    return info(call).name.starts_with("MPI_Bsend") || info(call).name.starts_with("MPI_Ibsend");
}

Group without(const Group& ranks, const Group& left_out) {
    Group rest;
    std::set_difference(ranks.begin(), ranks.end(), left_out.begin(), left_out.end(),
                        std::back_inserter(rest));
    return rest;
}

bool contains(const Group& ranks, std::int32_t rank) {
    return std::binary_search(ranks.begin(), ranks.end(), rank);
}

/// Whether this member cannot leave before every other has entered.
bool needs_all(const OpenOperation& member) {
    const CallInfo& call = info(member.call);
    const bool hears_from_all = member.receives_data && !call.has(roles::receive_counts);
    switch (call.kind) {
        case Kind::gather:
        case Kind::reduce:
            return member.peer == member.rank && hears_from_all;
        case Kind::all_gather:
        case Kind::all_to_all:
        case Kind::all_reduce:
        case Kind::reduce_scatter:
            return hears_from_all;
        default:
            return call.kind == Kind::barrier || call.creates_from_parent();
    }
}

}  // namespace

NeedFinder::KnownGroup NeedFinder::group(const GroupKey& key, const std::function<Group()>& make) {
    const auto [place, is_new] = known_groups_.try_emplace(key);
    if (is_new) {
        const Group& ranks = groups_.emplace_back(make());
        // Ranks without any calls are free to act anyway, so they cast no doubt on the others.
        const auto is_partial = [&](std::int32_t rank) {
            return rank >= 0 && job_.ranks[rank].present && job_.ranks[rank].selected &&
                   !last_calls_.is_whole(rank);
        };
        place->second = {static_cast<std::int32_t>(groups_.size() - 1),
                         std::none_of(ranks.begin(), ranks.end(), is_partial)};
    }
    return place->second;
}

NeedFinder::MaybeNeed NeedFinder::of_group(Need::Of of, KnownGroup group, Doubt doubt) const {
    return groups_[group.index].empty() ? MaybeNeed() : Need{of, group.index, doubt};
}

Doubt NeedFinder::doubt_of(const OpenOperation& operation) const {
    const bool is_wildcard = operation.peer == any || operation.tag == any;
    const bool is_certain = (operation.match == Match::unmatched && !is_wildcard) ||
                            pending_.are_counted(operation.rank, operation.peer);
    const std::int32_t receiver = ChannelPattern::of(operation).receiver;
    const bool is_guessed = pending_.queues().is_guessed(receiver) ||
                            (pending_.is_unfollowed(receiver) && !operation.is_starved());
    return is_certain && !is_guessed ? Doubt::none : Doubt::hidden;
}

Doubt NeedFinder::unless_held(std::int64_t bytes) {
    if (bytes > std::max(most_buffered_bytes, largest_buffered_)) {
        return Doubt::none;
    }
    smallest_doubtful_bytes_ = std::min(smallest_doubtful_bytes_, bytes);
    return Doubt::may_return;
}

NeedFinder::MaybeNeed NeedFinder::of_send(const OpenOperation& send) {
    const Doubt doubt = doubt_of(send);
    if (doubt != Doubt::none) {
        return Need{Need::Of::one, send.peer, doubt};
    }
    if (is_buffered(send.call) ||
        !pending_.queues().unreceived().contains(ChannelPattern::of(send))) {
        return std::nullopt;
    }
    const bool is_latest =
        send.match == Match::unmatched ||
        pending_.queues().unreceived().at(ChannelPattern::of(send)).start_ns == send.start_ns;
    const Doubt buffering = is_synchronous(send.call) ? Doubt::none : unless_held(send.bytes);
    return Need{Need::Of::one, send.peer, is_latest ? buffering : Doubt::hidden};
}

NeedFinder::MaybeNeed NeedFinder::of_arrival(const ChannelPattern& wanted, Doubt doubt) {
    if (wanted.sender != any || wanted.comm == no_comm) {
        return Need{Need::Of::one, wanted.sender, doubt};
    }
    const Comm& comm = job_.comms[wanted.comm];
    const RankList& senders =
        comm.remote.empty() || comm.remote.contains(wanted.receiver) ? comm.members : comm.remote;
    const KnownGroup all =
        group({GroupKind::senders, &senders, 0}, [&] { return senders.expanded(); });
    return of_group(Need::Of::any_one, all, all.is_whole ? doubt : Doubt::hidden);
}

NeedFinder::MaybeNeed NeedFinder::of_incomplete(const OpenOperation& operation,
                                                const PendingOperations::CollectiveEntry& entry) {
    const IncompleteCollective& incomplete = *entry.incomplete;
    const Comm& comm = job_.comms[incomplete.comm];
    const std::size_t call_group = std::min(entry.call_group, most_call_groups);
    const KnownGroup absentees = group({GroupKind::absentees, &incomplete, call_group}, [&] {
        return call_group < most_call_groups
                   ? without(everyone_in(comm), incomplete.call_groups[call_group].ranks)
                   : incomplete.call_groups.front().ranks;
    });
    const bool is_certain = incomplete.match != Match::unrecorded || absentees.is_whole;
    const auto with = [&](Doubt doubt) { return is_certain ? doubt : Doubt::hidden; };

    const Kind kind = info(operation.call).kind;
    const std::int32_t root = operation.peer;
    const bool is_served_by_root =
        (kind == Kind::broadcast || kind == Kind::scatter) && root >= 0 && root != operation.rank;
    if (is_served_by_root && !contains(incomplete.call_groups[entry.call_group].ranks, root)) {
        return Need{Need::Of::one, root,
                    with(operation.receives_data ? Doubt::none : unless_held(0))};
    }
    if (const Group* neighbours = last_calls_.neighbours(incomplete.comm, operation.rank);
        neighbours != nullptr && info(operation.call).is_neighborhood()) {
        const KnownGroup late = group({GroupKind::absentees, &operation, 0}, [&] {
            Group ranks = *neighbours;
            std::erase_if(ranks, [&](auto rank) {
                return rank < 0 || !contains(groups_[absentees.index], rank);
            });
            return ranks;
        });
        const bool hears_all =
            operation.receives_data && !info(operation.call).has(roles::receive_counts);
        return of_group(Need::Of::all, late, with(hears_all ? Doubt::none : unless_held(0)));
    }
    if (needs_all(operation) && comm.remote.empty()) {
        return of_group(Need::Of::all, absentees, with(Doubt::none));
    }
    // Which of them it waits for depends on the library's algorithm.
    const bool must_wait =
        incomplete.match == Match::mismatched || needs_all(operation) ||
        (operation.receives_data && !is_served_by_root && kind != Kind::scatter &&
         kind != Kind::scan && kind != Kind::exclusive_scan);
    return of_group(
        Need::Of::any_one, absentees,
        with(must_wait ? Doubt::none : unless_held(is_served_by_root ? 0 : operation.bytes)));
}

NeedFinder::MaybeNeed NeedFinder::of_collective(const OpenOperation& operation) {
    if (const PendingOperations::CollectiveEntry entry = pending_.entry_of(operation);
        entry.incomplete != nullptr) {
        return of_incomplete(operation, entry);
    }
    if (operation.comm == no_comm) {
        return Need();
    }
    // The order is lost, so the best guess is the members that are in no collective there.
    const Comm& comm = job_.comms[operation.comm];
    const KnownGroup elsewhere = group({GroupKind::elsewhere, &comm, 0}, [&] {
        Group ranks = everyone_in(comm);
        std::erase_if(ranks, [&](std::int32_t rank) {
            const std::span<const OpenOperation> blocked = pending_.open(rank, no_request);
            return std::any_of(blocked.begin(), blocked.end(), [&](const OpenOperation& other) {
                return other.side == Side::collective && other.comm == operation.comm;
            });
        });
        return ranks;
    });
    return of_group(Need::Of::all, elsewhere, Doubt::hidden);
}

NeedFinder::MaybeNeed NeedFinder::of_operation(const OpenOperation& operation) {
    const MessageQueues& queues = pending_.queues();
    if (operation.is_met()) {
        return std::nullopt;
    }
    if (operation.side == Side::local) {
        return Need();
    }
    if (operation.match == Match::matched) {  // but partitioned
        return Need{Need::Of::one, operation.peer, Doubt::hidden};
    }
    if (operation.side == Side::collective) {
        return of_collective(operation);
    }
    if (operation.side == Side::send) {
        return of_send(operation);
    }
    const bool has_message = operation.side == Side::probe
                                 ? queues.holds(ChannelPattern::of(operation))
                                 : queues.has_message_for(operation);
    return has_message ? MaybeNeed()
                       : of_arrival(ChannelPattern::of(operation), doubt_of(operation));
}

NeedFinder::MaybeNeed NeedFinder::of_other_call(std::int32_t rank, const Record& head) {
    if (head.call == Call::Finalize) {
        const KnownGroup late = group({GroupKind::not_finalizing, nullptr, 0}, [&] {
            Group ranks = RankList::first(static_cast<std::int32_t>(job_.ranks.size())).expanded();
            std::erase_if(ranks, [&](auto other) {
                return last_calls_.entered_finalize(other) ||
                       job_.ranks[other].termination.ending == Ending::finalized;
            });
            return ranks;
        });
        return of_group(Need::Of::all, late, Doubt::none);
    }
    if (info(head.call).is_probe()) {
        const ChannelPattern wanted{rank, head.comm, head.peer, head.tag};
        const Doubt doubt = pending_.are_counted(rank, head.peer) ? Doubt::none : Doubt::hidden;
        return pending_.queues().holds(wanted) ? MaybeNeed() : of_arrival(wanted, doubt);
    }
    if (head.comm != no_comm && is_collective_on_object(head.call)) {
        const Comm& object = job_.comms[head.comm];
        const std::uint64_t calls = last_calls_.calls_on(head.comm, rank);
        const KnownGroup behind = group({GroupKind::behind, &object, calls}, [&] {
            Group ranks = everyone_in(object);
            std::erase_if(
                ranks, [&](auto other) { return last_calls_.calls_on(head.comm, other) >= calls; });
            return ranks;
        });
        const Doubt doubt = object.kind == CommKind::file ? unless_held(0) : Doubt::none;
        return of_group(Need::Of::all, behind,
                        behind.is_whole && last_calls_.is_whole(rank) ? doubt : Doubt::hidden);
    }
    return Need();
}

bool NeedFinder::add_needs(ThreadState& thread, const UnfinishedCall& call) {
    int parts = 0;
    bool is_partly_met = false;
    const auto add = [&](const MaybeNeed& need) {
        ++parts;
        is_partly_met |= !need;
        if (need) {
            thread.needs.push_back(*need);
        }
    };
    thread.awaited.emplace_back(call.awaited);
    for (const std::uint64_t request : call.awaited) {
        const std::span<const OpenOperation> operations = pending_.open(thread.rank, request);
        if (pending_.is_partly_met(thread.rank, request)) {
            add(std::nullopt);
        } else if (operations.empty() || request == no_request) {
            // Its posting is not in the trace, or not followed. Thousands of those say no more.
            if (thread.needs.size() < 2 || thread.needs.back() != Need()) {
                add(Need());
            }
            continue;
        }
        for (const OpenOperation& operation : operations) {
            add(of_operation(operation));
        }
    }
    for (const OpenOperation& operation : pending_.open(thread.rank, no_request)) {
        if (operation.thread == thread.thread && operation.start_ns == call.head.start) {
            add(of_operation(operation));
        }
    }
    if (parts == 0 && call.awaited.empty()) {
        add(of_other_call(thread.rank, call.head));
    }
    return is_partly_met;
}

void NeedFinder::find_needs(ThreadState& thread, const UnfinishedCall& call,
                            std::int64_t lasted_ns) {
    smallest_doubtful_bytes_ = never;
    const bool is_partly_met = add_needs(thread, call);
    std::vector<Need>& needs = thread.needs;
    thread.needs_only_one = info(call.head.call).completes_any();
    if (thread.needs_only_one && is_partly_met) {
        needs.clear();
    }
    const auto may_be_met = [](const Need& need) { return need.doubt == Doubt::may_return; };
    if (!thread.needs_only_one && !std::all_of(needs.begin(), needs.end(), may_be_met)) {
        std::erase_if(needs, may_be_met);  // something else explains why the call is open
        return;
    }
    // A call that would have returned by now is held by one of them, but by which is not known.
    const bool is_held =
        lasted_ns >= long_enough_ns ||
        smallest_doubtful_bytes_ > std::max(always_buffered_bytes, largest_buffered_);
    if (is_held && !is_partly_met) {
        thread.needs_only_one = true;
        for (Need& need : needs) {
            need.doubt = may_be_met(need) ? Doubt::none : need.doubt;
        }
    }
}

}  // namespace mpitap::diagnose
