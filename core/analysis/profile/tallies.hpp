// The sums of each call at each site on each rank.
#pragma once

#include <map>
#include <span>
#include <vector>

#include "core/analysis/profile/profile.hpp"
#include "core/tables/rank_pages.hpp"

namespace mpitap::profile {

struct Tally {
    Cycles cycles;
    std::int64_t sent_bytes = 0;
    std::int64_t received_bytes = 0;

    auto fields() { return std::tie(cycles, sent_bytes, received_bytes); }
};

class Tallies {
public:
    /// Sites are joined as timeline::site_groups() says, which must outlive this.
    void group_by(std::span<const std::uint32_t> groups);

    /// It stays where it is.
    [[gnu::always_inline]] Tally& of(std::int32_t rank, std::uint32_t site, Call call) {
        const Latest& latest = latest_[site];
        return (latest.call == call ? *latest.ranks : find(site, call))[rank];
    }

    /// Sets the profile's calls and sites. Returns the number of calls of each rank.
    std::vector<std::int64_t> sum_into(Profile& profile, std::size_t ranks) const;

    auto fields() { return std::tie(by_call_); }

private:
    /// Nearly every site makes only one call.
    struct Latest {
        Call call = Call::end;
        RankPages<Tally>* ranks = nullptr;
    };

    RankPages<Tally>& find(std::uint32_t site, Call call);

    std::span<const std::uint32_t> groups_;
    std::vector<Latest> latest_;                                         // by site
    std::map<Call, std::map<std::uint32_t, RankPages<Tally>>> by_call_;  // and then by site
};

}  // namespace mpitap::profile
