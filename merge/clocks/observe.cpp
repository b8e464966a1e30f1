#include "merge/clocks/observe.hpp"

#include <algorithm>
#include <numeric>

namespace mpitap::clocks {
namespace {

using matching::Endpoint;
using matching::Member;

constexpr BarrierInterval unseen{};

/// Whether its members' entries and exits are known to be ordered.
bool orders_members(const CallInfo& call) {
    const bool may_skip_pairs = call.kind == Kind::all_to_all && call.has(roles::receive_counts);
    return call.is_collective() && !call.is_neighborhood() && call.kind != Kind::scan &&
           call.kind != Kind::exclusive_scan && !may_skip_pairs;
}

}  // namespace

Observer::Observer(const Job& job, std::span<const Conversion> conversions)
    : job_(job), conversions_(conversions), interval_of_(conversions.size(), unseen) {
    for (const RankInfo& rank : job.ranks) {
        host_of_.push_back(rank.host);
    }
}

inline void Observer::add_transit(std::uint32_t from, std::int64_t sent, std::uint32_t to,
                                  std::int64_t arrived) {
    if (from == to || sent < 0 || arrived == never) {
        return;
    }
    if (arrived < sent) {
        ++seen_.violations[to];
    }
    const auto [place, is_new] = host_pairs_.try_emplace(pair_key(from, to), seen_.transits.size());
    if (is_new) {
        seen_.transits.push_back({from, to, {}});
    }
    seen_.transits[place->second].transits.push_back(
        {conversions_[from].local_time(sent), conversions_[to].local_time(arrived)});
}

void Observer::add_messages(std::span<const Endpoint> endpoints) {
    for (const Endpoint& receive : endpoints) {
        if (receive.traits.side == matching::Side::receive && receive.partner != Endpoint::none &&
            receive.is(Endpoint::completed) && !info(receive.traits.call).is_partitioned()) {
            const Endpoint& send = endpoints[receive.partner];
            add_transit(host_of_[send.rank], send.start, host_of_[receive.rank], receive.end);
        }
    }
}

/// `counts(member, true)` if others need its entry; with false, if its exit needs theirs.
template <typename Counts>
void Observer::gather_intervals(std::span<const Member> members, const Counts& counts) {
    hosts_.clear();
    for (const Member& member : members) {
        if (member.endpoint == nullptr) {
            continue;
        }
        const Endpoint& own = *member.endpoint;
        BarrierInterval& interval = interval_of_[host_of_[own.rank]];
        const bool gives = counts(own, true);
        const bool takes = counts(own, false) && own.is(Endpoint::completed);
        if ((gives || takes) && interval.last_in < 0 && interval.first_out == never) {
            hosts_.push_back(host_of_[own.rank]);
        }
        interval.last_in = std::max(interval.last_in, gives ? own.start : unseen.last_in);
        interval.first_out = std::min(interval.first_out, takes ? own.end : never);
    }
    if (hosts_.size() == interval_of_.size()) {
        std::iota(hosts_.begin(), hosts_.end(), 0);
    } else {
        std::sort(hosts_.begin(), hosts_.end());
    }
}

void Observer::add_barrier() {
    BarrierInterval all = unseen;
    std::int64_t shortest = never;
    for (const std::uint32_t host : hosts_) {
        const BarrierInterval interval = interval_of_[host];
        all = {std::max(all.last_in, interval.last_in),
               std::min(all.first_out, interval.first_out)};
        shortest =
            std::min(shortest, interval.first_out - std::max<std::int64_t>(interval.last_in, 0));
    }
    if (hosts_.size() < 2 || all.last_in < 0 || all.first_out == never || shortest < 0) {
        return;
    }
    Observation::Barrier& barrier =
        seen_.barriers.emplace_back(Observation::Barrier{hosts_, {}, shortest});
    barrier.intervals.reserve(hosts_.size());
    for (const std::uint32_t host : hosts_) {
        const Conversion& clock = conversions_[host];
        const BarrierInterval interval = interval_of_[host];
        if (interval.first_out < all.last_in) {
            ++seen_.violations[host];
        }
        barrier.intervals.push_back(
            {interval.last_in < 0 ? interval.last_in : clock.local_time(interval.last_in),
             interval.first_out == never ? never : clock.local_time(interval.first_out)});
    }
}

void Observer::add_collective(std::uint32_t comm, std::span<const Member> members) {
    const Endpoint& first = *std::find_if(members.begin(), members.end(), [](const Member& member) {
                                 return member.endpoint != nullptr;
                             })->endpoint;
    const CallInfo& call = info(first.traits.call);
    const bool is_certain =
        first.match == matching::Match::matched || first.match == matching::Match::unrecorded;
    if (!is_certain || !job_.comms[comm].remote.empty() || !orders_members(call)) {
        return;
    }
    const bool is_rooted = call.has(roles::root);
    const bool spreads = call.kind == Kind::broadcast || call.kind == Kind::scatter;
    gather_intervals(members, [&](const Endpoint& member, bool gives) {
        return call.kind == Kind::barrier ||
               (member.is(gives ? Endpoint::sends_data : Endpoint::receives_data) &&
                (!is_rooted || (member.rank == member.traits.root) == (gives == spreads)));
    });
    if (!is_rooted) {
        add_barrier();
    } else if (first.traits.root >= 0) {
        const std::uint32_t root = host_of_[first.traits.root];
        for (const std::uint32_t host : hosts_) {
            const std::uint32_t from = spreads ? root : host;
            const std::uint32_t to = spreads ? host : root;
            add_transit(from, interval_of_[from].last_in, to, interval_of_[to].first_out);
        }
    }
    for (const std::uint32_t host : hosts_) {
        interval_of_[host] = unseen;
    }
}

Observation Observer::take(unsigned shift) {
    for (Observation::Transits& pair : seen_.transits) {
        keep_hulls(pair.transits, shift);
    }
    host_pairs_.clear();
    return std::exchange(seen_, {});
}

}  // namespace mpitap::clocks
