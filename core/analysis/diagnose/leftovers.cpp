#include "core/analysis/diagnose/leftovers.hpp"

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

void Leftovers::on_message(const matching::Operation& send, const matching::Operation& receive) {
    if (send.is_completed() && send.completion.end < receive.posting.start) {
        largest_buffered_ = std::max(largest_buffered_, send.bytes);
    }
}

bool Leftovers::are_counted(std::int32_t rank, std::int32_t peer) const {
    const auto is_counted = [&](std::int32_t one) {
        return one >= 0 && last_calls_.is_whole(one) && !uncounted_.contains(one);
    };
    return is_counted(rank) && (peer == any || is_counted(peer));
}

bool Leftovers::counts(const matching::Operation& operation) const {
    return operation.match == matching::Match::unmatched ||
           (operation.match == matching::Match::ambiguous &&
            are_counted(operation.rank, operation.peer));
}

void Leftovers::on_unmatched(const matching::Operation& operation) {
    const bool has_channel = operation.peer >= 0 && operation.tag >= 0;
    const bool has_ended = operation.closing != matching::Closing::open;
    if (operation.match == matching::Match::overflow ||
        (operation.side == matching::Side::receive && has_ended && !has_channel)) {
        uncounted_.insert(operation.rank);
    } else if (has_channel && counts(operation) &&
               (operation.side == matching::Side::send ||
                (operation.side == matching::Side::receive && has_ended))) {
        mailboxes_.add(operation);
    }
}

Meeting Leftovers::meeting_of(const matching::Collective& collective) const {
    std::vector<const matching::Operation*> members(collective.members.begin(),
                                                    collective.members.end());
    std::sort(members.begin(), members.end(),
              [](const matching::Operation* left, const matching::Operation* right) {
                  return left->rank < right->rank;
              });
    Meeting meeting{collective.comm, collective.ordinal, collective.match, never, {}};
    std::map<std::pair<std::string_view, std::int32_t>, std::size_t> party_of;
    for (const matching::Operation* member : members) {
        // Across an inter-communicator, the root's own group names no root.
        const std::int32_t root =
            job_.comms[collective.comm].remote.empty() ? member->peer : absent;
        const auto [place, is_new] = party_of.try_emplace(
            {matching::plain_name(member->call), root}, meeting.parties.size());
        if (is_new) {
            meeting.parties.push_back({member->call, root, member->site, {}});
        }
        meeting.parties[place->second].ranks.push_back(member->rank);
        meeting.first_ns = std::min(meeting.first_ns, member->posting.start);
    }
    std::stable_sort(meeting.parties.begin(), meeting.parties.end(),
                     [](const Party& left, const Party& right) {
                         return left.ranks.size() > right.ranks.size();
                     });
    return meeting;
}

void Leftovers::on_collective(const matching::Collective& collective) {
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
            faults_[collective.comm] = meeting_of(collective);
        }
    }
    if (std::none_of(members.begin(), members.end(), is_open)) {
        return;
    }
    const Meeting& meeting = meetings_.emplace_back(meeting_of(collective));
    std::map<std::int32_t, std::size_t> party_of;
    for (std::size_t party = 0; party < meeting.parties.size(); ++party) {
        for (const std::int32_t rank : meeting.parties[party].ranks) {
            party_of[rank] = party;
        }
    }
    for (const matching::Operation* member : members) {
        seats_[id_of(*member)] = {&meeting, party_of[member->rank]};
    }
}

void Leftovers::on_completion(matching::Operations operations) {
    for (const matching::Operation* operation : operations) {
        if (is_open(operation)) {
            matching::Operation& kept = open_.emplace_back(*operation);
            kept.awaited = nullptr;
            kept.polls = nullptr;
        }
    }
}

void Leftovers::finish() {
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
    mailboxes_.deliver(receives);
}

std::span<const matching::Operation> Leftovers::open(std::int32_t rank,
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

Leftovers::Seat Leftovers::seat_of(const matching::Operation& operation) const {
    const auto found = seats_.find(id_of(operation));
    return found == seats_.end() ? Seat() : found->second;
}

}  // namespace mpitap::diagnose
