#include "core/analysis/profile/tallies.hpp"

#include <algorithm>
#include <tuple>

#include "core/support/sums.hpp"

namespace mpitap::profile {
namespace {

void include(CallProfile& profile, std::size_t rank, const Tally& tally) {
    profile.statistics.add(static_cast<std::int32_t>(rank), tally.cycles);
    profile.sent_bytes += tally.sent_bytes;
    profile.received_bytes += tally.received_bytes;
}

void sort_by_cost(std::vector<CallProfile>& profiles) {
    std::erase_if(profiles, [](const CallProfile& profile) {
        return profile.statistics.cycles.ranks() + profile.sent_bytes + profile.received_bytes == 0;
    });
    const auto order = [](const CallProfile& profile) {
        return std::tuple(profile.is_start_or_end(), -profile.statistics.exclusive_ns.total(),
                          profile.call, profile.site);
    };
    std::sort(profiles.begin(), profiles.end(),
              [&](const CallProfile& a, const CallProfile& b) { return order(a) < order(b); });
}

}  // namespace

void Tallies::group_by(std::span<const std::uint32_t> groups) {
    groups_ = groups;
    latest_.resize(groups.size());
}

RankPages<Tally>& Tallies::find(std::uint32_t site, Call call) {
    latest_[site] = {call, &by_call_[call][groups_[site]]};
    return *latest_[site].ranks;
}

std::vector<std::int64_t> Tallies::sum_into(Profile& profile, std::size_t ranks) const {
    std::vector<std::int64_t> calls_of_rank(ranks);
    for (const auto& [call, sites] : by_call_) {
        std::vector<Tally> at_all_sites(ranks);
        for (const auto& [site, tallies] : sites) {
            profile.sites.push_back({call, site, {}});
            tallies.for_each([&](std::size_t rank, const Tally& tally) {
                if (rank < ranks) {
                    include(profile.sites.back(), rank, tally);
                    add_to(at_all_sites[rank], tally);
                }
            });
        }
        profile.calls.push_back({call, no_site, {}});
        for (std::size_t rank = 0; rank < at_all_sites.size(); ++rank) {
            include(profile.calls.back(), rank, at_all_sites[rank]);
            calls_of_rank[rank] += at_all_sites[rank].cycles.count;
        }
    }
    sort_by_cost(profile.calls);
    sort_by_cost(profile.sites);
    return calls_of_rank;
}

}  // namespace mpitap::profile
