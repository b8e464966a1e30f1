// The sums of each call at each site on each rank.
#pragma once

#include <tsl/robin_map.h>

#include <vector>

#include "core/analysis/profile/profile.hpp"
#include "core/support/hash.hpp"
#include "core/tables/rank_pages.hpp"

namespace mpitap::profile {

struct Tally {
    Cycles cycles;
    std::int64_t sent_bytes = 0;
    std::int64_t received_bytes = 0;
};

class Tallies {
public:
    explicit Tallies(const Job& job);

    /// That of the record's call and site. It stays where it is.
    Tally& of(std::int32_t rank, const Record& record) {
        const Latest& latest = latest_[record.site];
        return slots_[latest.call == record.call ? latest.slot : find_slot(record)].ranks[rank];
    }

    /// Sets the profile's calls and sites. Returns the number of calls of each rank.
    std::vector<std::int64_t> sum_into(Profile& profile) const;

private:
    struct Slot {
        Call call = Call::flush;
        std::uint32_t site = no_site;
        RankPages<Tally> ranks;
    };
    /// Nearly every site makes only one call.
    struct Latest {
        Call call = Call::end;
        std::uint32_t slot = 0;
    };

    std::uint32_t find_slot(const Record& record);

    std::size_t ranks_;
    std::vector<std::uint32_t> groups_;
    std::vector<Latest> latest_;  // by site
    tsl::robin_map<std::uint64_t, std::uint32_t, IntegerHash> slot_of_key_;
    std::vector<Slot> slots_;
};

}  // namespace mpitap::profile
