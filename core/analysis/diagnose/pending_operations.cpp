#include "core/analysis/diagnose/pending_operations.hpp"

#include <algorithm>

#include "core/matching/postings.hpp"
#include "core/support/sorting.hpp"
#include "core/support/sums.hpp"

namespace mpitap::diagnose {
namespace {

IncompleteCollective group_by_call(const Job& job, std::vector<Member> members) {
    std::stable_sort(members.begin(), members.end(), [](const Member& left, const Member& right) {
        return left.rank < right.rank;
    });
    const CollectiveId id = members.front().collective;
    IncompleteCollective incomplete{id.comm, id.ordinal, members.front().match, never, {}, {}};
    std::vector<CallGroup>& groups = incomplete.call_groups;
    std::map<std::pair<std::string_view, std::int32_t>, std::size_t> places;
    for (const Member& member : members) {
        // Across an inter-communicator, the root's own group names no root.
        const std::int32_t root = job.comms[id.comm].remote.empty() ? member.root : absent;
        const auto [place, is_new] =
            places.try_emplace({matching::plain_name(member.call), root}, groups.size());
        if (is_new) {
            groups.push_back({member.call, root, member.site, {}});
        }
        groups[place->second].ranks.push_back(member.rank);
        incomplete.first_ns = std::min(incomplete.first_ns, member.start_ns);
    }
    std::stable_sort(groups.begin(), groups.end(), [](const auto& left, const auto& right) {
        return left.ranks.size() > right.ranks.size();
    });
    for (std::size_t group = 0; group < groups.size(); ++group) {
        for (const std::int32_t rank : groups[group].ranks) {
            incomplete.call_group_of[rank] = group;
        }
    }
    return incomplete;
}

/// `items` are sorted by request.
template <typename Item>
std::span<const Item> with_request(const std::vector<Item>& items, std::uint64_t request) {
    const auto first = std::partition_point(items.begin(), items.end(),
                                            [&](const Item& one) { return one.request < request; });
    return {first, std::partition_point(first, items.end(),
                                        [&](const Item& one) { return one.request == request; })};
}

}  // namespace

std::vector<std::int32_t> everyone_in(const Comm& comm) {
    std::vector<std::int32_t> ranks = comm.members.expanded();
    const std::vector<std::int32_t> remote = comm.remote.expanded();
    ranks.insert(ranks.end(), remote.begin(), remote.end());
    sort_and_unique(ranks);
    return ranks;
}

void PendingOperations::add_operations(std::int32_t rank,
                                       const std::vector<OpenOperation>& operations) {
    for (const OpenOperation& operation : operations) {
        if (operation.request == no_request || operations_++ < most_followed ||
            ranks_[rank].operations.size() < least_followed) {
            ranks_[rank].operations.push_back(operation);
            continue;
        }
        has_overflowed_ = true;
        if (operation.side == Side::receive && !operation.is_starved()) {
            lacks_receives_.insert(rank);
        }
    }
}

void PendingOperations::add_channels(const Channels& more, Channels& channels) {
    const auto is_full = [&] { return unmatched_.size() + ambiguous_.size() >= most_followed; };
    for (const auto& [channel, messages] : more) {
        // Empty channels stay while there is room, since their latest send may yet matter.
        if (++added_since_sweep_ > most_followed / 8 && is_full()) {
            std::erase_if(ambiguous_, [](const auto& one) { return one.second.count == 0; });
            added_since_sweep_ = 0;
        }
        if (!is_full() || channels.contains(channel)) {
            channels[channel].merge(messages);
        } else {
            has_overflowed_ = true;
            lacks_messages_.insert(channel.receiver);
        }
    }
}

void PendingOperations::add_member(const Member& member) {
    if (member.is_any_open) {
        open_members_[member.collective].push_back(member);
    }
    if (member.match == Match::unmatched || member.match == Match::mismatched) {
        std::vector<Member>& first = fault_members_[member.collective.comm];
        if (!first.empty() && member.collective < first.front().collective) {
            first.clear();
        }
        if (first.empty() || member.collective == first.front().collective) {
            first.push_back(member);
        }
    }
}

void PendingOperations::add(std::int32_t rank, const LooseEnds& ends) {
    LooseEnds& own = ranks_[rank];
    add_operations(rank, ends.operations);
    own.requests.insert(own.requests.end(), ends.requests.begin(), ends.requests.end());
    add_to(own.leaked, ends.leaked);
    add_channels(ends.unmatched, unmatched_);
    add_channels(ends.ambiguous, ambiguous_);
    if (ends.took_unknown_message) {
        uncounted_.insert(rank);
    }
    for (const Member& member : ends.members) {
        add_member(member);
    }
}

void PendingOperations::deliver_messages() {
    std::erase_if(unmatched_, [&](const auto& channel) {
        return lacks_receives_.contains(channel.first.receiver);
    });
    while (!ambiguous_.empty()) {
        const auto node = ambiguous_.extract(ambiguous_.begin());
        if (last_calls_.is_whole(node.key().sender) && are_counted(node.key().receiver, any)) {
            unmatched_[node.key()].merge(node.mapped());
        }
    }
    std::vector<const OpenOperation*> receives;
    for (const LooseEnds& rank : ranks_) {
        for (const OpenOperation& operation : rank.operations) {
            if (operation.side == Side::receive && operation.match != Match::matched) {
                receives.push_back(&operation);
            }
        }
    }
    std::stable_sort(receives.begin(), receives.end(), [](const auto* left, const auto* right) {
        return left->start_ns < right->start_ns;
    });
    queues_ = MessageQueues(std::move(unmatched_), receives);
}

void PendingOperations::finish() {
    for (LooseEnds& rank : ranks_) {
        std::stable_sort(rank.operations.begin(), rank.operations.end(),
                         [](const OpenOperation& left, const OpenOperation& right) {
                             return std::tie(left.request, left.thread, left.start_ns) <
                                    std::tie(right.request, right.thread, right.start_ns);
                         });
        const auto is_before = [](const OpenRequest& left, const OpenRequest& right) {
            return left.request < right.request;
        };
        if (!std::is_sorted(rank.requests.begin(), rank.requests.end(), is_before)) {
            std::stable_sort(rank.requests.begin(), rank.requests.end(), is_before);
        }
    }
    deliver_messages();
    for (auto& [id, members] : open_members_) {
        incomplete_[id] = group_by_call(job_, std::move(members));
    }
    for (auto& [comm, members] : fault_members_) {
        faults_[comm] = group_by_call(job_, std::move(members));
    }
}

bool PendingOperations::are_counted(std::int32_t rank, std::int32_t peer) const {
    const auto is_counted = [&](std::int32_t one) {
        return one >= 0 && last_calls_.is_whole(one) && !uncounted_.contains(one) &&
               !is_unfollowed(one);
    };
    return is_counted(rank) && (peer == any || is_counted(peer));
}

std::span<const OpenOperation> PendingOperations::open(std::int32_t rank,
                                                       std::uint64_t request) const {
    if (rank < 0) {
        return {};
    }
    return with_request(ranks_[rank].operations, request);
}

bool PendingOperations::is_partly_met(std::int32_t rank, std::uint64_t request) const {
    const std::span<const OpenRequest> found = with_request(ranks_[rank].requests, request);
    return !found.empty() && found.front().is_partly_met;
}

PendingOperations::CollectiveEntry PendingOperations::entry_of(
    const OpenOperation& operation) const {
    const auto found = incomplete_.find(CollectiveId::of(operation));
    // One whose place is not known has an ordinal that means nothing.
    if (found == incomplete_.end() || found->second.match != operation.match) {
        return {};
    }
    const auto group = found->second.call_group_of.find(operation.rank);
    return group == found->second.call_group_of.end()
               ? CollectiveEntry()
               : CollectiveEntry{&found->second, group->second};
}

}  // namespace mpitap::diagnose
