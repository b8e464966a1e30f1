// The sums of each call at each site on each rank.
#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <memory>
#include <vector>

#include "core/analysis/profile/profile.hpp"
#include "core/support/hash.hpp"

namespace mpitap {

struct Tally {
    Cycles cycles;
    std::int64_t sent_bytes = 0;
    std::int64_t received_bytes = 0;
};

/// Ranks come in pages, so that a site of one rank costs a wide job little, yet a tally is found
/// without reading anything that belongs to its rank, which would miss the cache.
class Tallies {
public:
    explicit Tallies(const Job& job);

    /// That of the record's call and site. It stays where it is.
    Tally& of(std::int32_t rank, const Record& record) {
        const Latest& latest = latest_[record.site];
        Slot& slot = slots_[latest.call == record.call ? latest.slot : find_slot(record)];
        std::unique_ptr<Page>& page = slot.pages[static_cast<std::size_t>(rank) / page_ranks];
        if (!page) {
            page = std::make_unique<Page>();
        }
        return (*page)[static_cast<std::size_t>(rank) % page_ranks];
    }

    /// Sets the profile's calls and sites. Returns the number of calls of each rank.
    std::vector<std::int64_t> sum_into(Profile& profile) const;

private:
    static constexpr std::size_t page_ranks = 16;
    using Page = std::array<Tally, page_ranks>;

    struct Slot {
        Call call = Call::flush;
        std::uint32_t site = no_site;
        std::vector<std::unique_ptr<Page>> pages;
    };
    /// Nearly every site makes only one call.
    struct Latest {
        Call call = Call::end;
        std::uint32_t slot = 0;
    };

    std::uint32_t find_slot(const Record& record);

    std::size_t pages_;
    std::vector<std::uint32_t> groups_;
    std::vector<Latest> latest_;  // by site
    tsl::robin_map<std::uint64_t, std::uint32_t, IntegerHash> slot_of_key_;
    std::vector<Slot> slots_;
};

}  // namespace mpitap
