#include "core/analysis/diagnose/pending_operations.hpp"

#include <algorithm>

#include "core/matching/dependencies.hpp"
#include "core/support/sorting.hpp"

namespace mpitap::diagnose {
namespace {

bool is_open(const matching::Operation* operation) {
    return operation->closing == matching::Closing::open;
}

}  // namespace

std::vector<std::int32_t> everyone_in(const Comm& comm) {
    std::vector<std::int32_t> ranks = comm.members.expanded();
    const std::vector<std::int32_t> remote = comm.remote.expanded();
    ranks.insert(ranks.end(), remote.begin(), remote.end());
    sort_and_unique(ranks);
    return ranks;
}

void PendingOperations::on_message(const matching::Operation& send,
                                   const matching::Operation& receive) {
    if (send.is_completed() && send.completion.end < receive.posting.start) {
        largest_buffered_ = std::max(largest_buffered_, send.bytes);
    }
}

bool PendingOperations::are_counted(std::int32_t rank, std::int32_t peer) const {
    const auto is_counted = [&](std::int32_t one) {
        return one >= 0 && last_calls_.is_whole(one) && !uncounted_.contains(one);
    };
    return is_counted(rank) && (peer == any || is_counted(peer));
}

bool PendingOperations::counts(const matching::Operation& operation) const {
    return operation.match == matching::Match::unmatched ||
           (operation.match == matching::Match::ambiguous &&
            are_counted(operation.rank, operation.peer));
}

void PendingOperations::on_unmatched(const matching::Operation& operation) {
    const bool has_channel = operation.peer >= 0 && operation.tag >= 0;
    const bool has_ended = operation.closing != matching::Closing::open;
    if (operation.match == matching::Match::overflow ||
        (operation.side == matching::Side::receive && has_ended && !has_channel)) {
        uncounted_.insert(operation.rank);
    } else if (has_channel && counts(operation) &&
               (operation.side == matching::Side::send ||
                (operation.side == matching::Side::receive && has_ended))) {
        queues_.add(operation);
    }
}

IncompleteCollective PendingOperations::group_by_call(
    const matching::Collective& collective) const {
    std::vector<const matching::Operation*> members(collective.members.begin(),
                                                    collective.members.end());
    std::sort(members.begin(), members.end(),
              [](const matching::Operation* left, const matching::Operation* right) {
                  return left->rank < right->rank;
              });
    IncompleteCollective incomplete{
        collective.comm, collective.ordinal, collective.match, never, {}};
    std::map<std::pair<std::string_view, std::int32_t>, std::size_t> call_group_of;
    for (const matching::Operation* member : members) {
        // Across an inter-communicator, the root's own group names no root.
        const std::int32_t root =
            job_.comms[collective.comm].remote.empty() ? member->peer : absent;
        const auto [place, is_new] = call_group_of.try_emplace(
            {matching::plain_name(member->call), root}, incomplete.call_groups.size());
        if (is_new) {
            incomplete.call_groups.push_back({member->call, root, member->site, {}});
        }
        incomplete.call_groups[place->second].ranks.push_back(member->rank);
        incomplete.first_ns = std::min(incomplete.first_ns, member->posting.start);
    }
    std::stable_sort(incomplete.call_groups.begin(), incomplete.call_groups.end(),
                     [](const CallGroup& left, const CallGroup& right) {
                         return left.ranks.size() > right.ranks.size();
                     });
    return incomplete;
}

void PendingOperations::on_collective(const matching::Collective& collective) {
    const matching::Operations members = collective.members;
    const bool is_fault = collective.match == matching::Match::unmatched ||
                          collective.match == matching::Match::mismatched;
    if (collective.comm == no_comm ||
        !(is_fault || collective.match == matching::Match::unrecorded)) {
        return;
    }
    if (is_fault) {
        const auto earlier = faults_.find(collective.comm);
        if (earlier == faults_.end() || collective.ordinal < earlier->second.ordinal) {
            faults_[collective.comm] = group_by_call(collective);
        }
    }
    if (std::none_of(members.begin(), members.end(), is_open)) {
        return;
    }
    const IncompleteCollective& incomplete = incomplete_.emplace_back(group_by_call(collective));
    std::map<std::int32_t, std::size_t> call_group_of;
    for (std::size_t call_group = 0; call_group < incomplete.call_groups.size(); ++call_group) {
        for (const std::int32_t rank : incomplete.call_groups[call_group].ranks) {
            call_group_of[rank] = call_group;
        }
    }
    for (const matching::Operation* member : members) {
        entries_[id_of(*member)] = {&incomplete, call_group_of[member->rank]};
    }
}

void PendingOperations::on_completion(matching::Operations operations) {
    for (const matching::Operation* operation : operations) {
        if (is_open(operation)) {
            matching::Operation& kept = open_.emplace_back(*operation);
            kept.awaited = nullptr;
            kept.polls = nullptr;
        }
    }
}

void PendingOperations::finish() {
    std::stable_sort(open_.begin(), open_.end(),
                     [](const matching::Operation& left, const matching::Operation& right) {
                         return id_of(left) < id_of(right);
                     });
    std::vector<const matching::Operation*> receives;
    for (const matching::Operation& operation : open_) {
        if (operation.side == matching::Side::receive &&
            operation.match != matching::Match::matched) {
            receives.push_back(&operation);
        }
    }
    std::stable_sort(receives.begin(), receives.end(),
                     [](const matching::Operation* left, const matching::Operation* right) {
                         return left->posting.start < right->posting.start;
                     });
    queues_.deliver(receives);
}

std::span<const matching::Operation> PendingOperations::open(std::int32_t rank,
                                                             std::uint64_t request) const {
    const auto key = [](const matching::Operation& one) {
        return std::pair(one.rank, one.request);
    };
    const std::pair wanted(rank, request);
    const auto first = std::partition_point(open_.begin(), open_.end(),
                                            [&](const auto& one) { return key(one) < wanted; });
    return {first, std::partition_point(first, open_.end(),
                                        [&](const auto& one) { return key(one) == wanted; })};
}

PendingOperations::CollectiveEntry PendingOperations::entry_of(
    const matching::Operation& operation) const {
    const auto found = entries_.find(id_of(operation));
    return found == entries_.end() ? CollectiveEntry() : found->second;
}

}  // namespace mpitap::diagnose
