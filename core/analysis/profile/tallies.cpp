#include "core/analysis/profile/tallies.hpp"

#include <algorithm>
#include <map>
#include <tuple>

#include "core/timeline/views.hpp"

namespace mpitap::profile {
namespace {

void add_to(CallProfile& profile, std::size_t rank, const Tally& tally) {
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

Tallies::Tallies(const Job& job)
    : ranks_(job.ranks.size()), groups_(timeline::site_groups(job)), latest_(job.sites.size()) {}

std::uint32_t Tallies::find_slot(const Record& record) {
    const std::uint32_t site = groups_[record.site];
    const auto key = std::uint64_t{site} << 16U | static_cast<std::uint16_t>(record.call);
    const auto [place, is_new] = slot_of_key_.try_emplace(key, slots_.size());
    if (is_new) {
        slots_.push_back({record.call, site, {}});
    }
    latest_[record.site] = {record.call, place->second};
    return place->second;
}

std::vector<std::int64_t> Tallies::sum_into(Profile& profile) const {
    std::map<Call, std::vector<const Slot*>> slots_of_call;
    for (const Slot& slot : slots_) {
        slots_of_call[slot.call].push_back(&slot);
    }
    std::vector<std::int64_t> calls_of_rank(ranks_);
    for (const auto& [call, slots] : slots_of_call) {
        std::vector<Tally> at_all_sites(calls_of_rank.size());
        for (const Slot* slot : slots) {
            profile.sites.push_back({call, slot->site, {}});
            slot->ranks.for_each([&](std::size_t rank, const Tally& tally) {
                if (rank < ranks_) {
                    add_to(profile.sites.back(), rank, tally);
                    at_all_sites[rank].cycles.merge(tally.cycles);
                    at_all_sites[rank].sent_bytes += tally.sent_bytes;
                    at_all_sites[rank].received_bytes += tally.received_bytes;
                }
            });
        }
        profile.calls.push_back({call, no_site, {}});
        for (std::size_t rank = 0; rank < at_all_sites.size(); ++rank) {
            add_to(profile.calls.back(), rank, at_all_sites[rank]);
            calls_of_rank[rank] += at_all_sites[rank].cycles.count;
        }
    }
    sort_by_cost(profile.calls);
    sort_by_cost(profile.sites);
    return calls_of_rank;
}

}  // namespace mpitap::profile
