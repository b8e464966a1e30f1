// Waiting time by where it was spent and who caused it, in bounded memory.
#pragma once

#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "core/analysis/waits/graph.hpp"
#include "core/analysis/waits/value_map.hpp"

namespace mpitap::waits {

struct RankPlace {
    WaitPlace place;
    std::int32_t rank = 0;

    [[nodiscard]] std::uint64_t hash() const { return hash_of(place.site, place.call, rank); }
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison
    auto operator<=>(const RankPlace&) const = default;
};

struct WaitKey {
    WaitPlace place;
    std::int32_t rank = 0;
    Culprit cause;   // what the awaited rank mostly did
    Culprit origin;  // the same, unless that was to wait: then whom for, and so on
    std::uint32_t length_class = 0;

    [[nodiscard]] std::uint64_t hash() const {
        return hash_of(place.site, place.call, rank, cause.rank, cause.code.hash(), origin.rank,
                       origin.code.hash(), length_class);
    }
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison
    auto operator<=>(const WaitKey&) const = default;
};

/// Each is four times as long as the one before.
inline std::uint32_t length_class_of(std::int64_t time_ns) {
    return (63 - __builtin_clzll(time_ns | 1)) / 2;
}

struct Count {
    std::int64_t time_ns = 0;
    std::int64_t waits = 0;

    auto fields() { return std::tie(time_ns, waits); }
};

struct WaitTotal {
    std::int64_t time_ns = 0;
    std::int64_t waits = 0;
    __uint128_t squares = 0;
    std::int64_t longest_ns = 0;
    std::int64_t moment_ns = 0;  // when the longest began

    static WaitTotal of(std::int64_t time_ns, std::int64_t moment_ns) {
        return {time_ns, 1, __uint128_t(time_ns) * time_ns, time_ns, moment_ns};
    }

    void merge(const WaitTotal& other) {
        time_ns += other.time_ns;
        waits += other.waits;
        squares += other.squares;
        if (std::pair(other.longest_ns, moment_ns) > std::pair(longest_ns, other.moment_ns)) {
            longest_ns = other.longest_ns;
            moment_ns = other.moment_ns;
        }
    }
};

struct DelayKey {
    Code origin;
    WaitPlace place;
    bool is_passed_on = false;

    [[nodiscard]] std::uint64_t hash() const {
        return hash_of(origin.hash(), place.site, place.call);
    }
    bool operator==(const DelayKey&) const = default;
};

/// Sums that grow with ranks times sites, and so are never capped.
struct Margins {
    ValueMap<RankPlace, std::int64_t> causes;  // by the rank that was waited for
    ValueMap<Culprit, Count> origins;
    // Only where the origin can be fixed.
    ValueMap<DelayKey, WaitTotal> delays;
    ValueMap<Culprit, WaitTotal> suffered;  // by the waiting rank and the origin's destination

    void add(const WaitKey& key, const WaitTotal& total);

    auto fields() { return std::tie(causes, origins, delays, suffered); }
};

using WaitEntry = std::pair<WaitKey, Count>;

/// In a wide job any rank may come last to a collective, and the keys grow as ranks squared. So the
/// shortest classes of waits give up their detail, as few as will do. That does not depend on the
/// order of adding.
class WaitTotals {
public:
    static constexpr std::size_t most_detailed = std::size_t{1} << 17U;

    void add(const WaitKey& key, const WaitTotal& total) {
        if (const auto found = detailed_.find(key); found != detailed_.end()) [[likely]] {
            found.value().merge(total);
        } else {
            add_new(key, total);
        }
    }
    void merge(const WaitTotals& other);

    /// Completes the margins. The entries are in order, and those without detail have no cause.
    std::vector<WaitEntry> finish();
    [[nodiscard]] const Margins& margins() const { return margins_; }
    /// Shorter waits have no detail.
    [[nodiscard]] std::int64_t least_detailed_ns() const {
        return std::int64_t{1} << std::min(2 * least_class_, 62U);
    }

    auto fields() { return std::tie(least_class_, detailed_, lumped_, margins_); }

private:
    void add_new(WaitKey key, WaitTotal total);
    void lump(const WaitKey& key, const WaitTotal& total);
    void lump_below(std::uint32_t length_class);

    std::uint32_t least_class_ = 0;
    ValueMap<WaitKey, WaitTotal> detailed_;
    ValueMap<RankPlace, Count> lumped_;
    Margins margins_;  // until finish(), only of the lumped
};

}  // namespace mpitap::waits
