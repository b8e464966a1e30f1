// What a trace proves about its clocks, in bounded memory. Times are each host's local time.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "core/model/record.hpp"
#include "core/support/hash.hpp"

namespace mpitap::clocks {

/// Something left one host at `sent`, and was on another by `arrived`.
struct Transit {
    std::int64_t sent = 0;
    std::int64_t arrived = 0;
};

/// The transits from one host to another.
struct HostPair {
    std::uint32_t from = 0;
    std::uint32_t to = 0;
    std::vector<Transit> transits;
    std::size_t settled = 0;  // this many at the front are not looked at again
    std::size_t tidy_at = 0;
};

/// Keeps the transits that imply all others, for any corrections that are straight within each
/// 2^shift ns: the lower convex hull of those in each such piece of both clocks.
void keep_hulls(std::vector<Transit>& transits, unsigned shift, std::size_t from = 0);

/// The transits between pairs of hosts. Past its budget it makes the pieces longer.
class HostPairs {
public:
    HostPairs(unsigned shift, std::size_t budget) : shift_(shift), budget_(budget) {}

    void add(std::uint32_t from, std::uint32_t to, Transit transit) {
        const auto found = index_.find(key_of(from, to));
        HostPair& host_pair =
            found != index_.end() ? host_pairs_[found->second] : add_host_pair(from, to);
        host_pair.transits.push_back(transit);
        if (host_pair.transits.size() >= host_pair.tidy_at) {
            tidy(host_pair);
        }
    }

    [[nodiscard]] const std::vector<HostPair>& all() const { return host_pairs_; }
    /// The shortest pieces for which nothing is lost.
    [[nodiscard]] unsigned shift() const { return shift_; }
    /// Whether transits were dropped that the others do not imply.
    [[nodiscard]] bool is_sample() const { return is_sample_; }

private:
    static std::uint64_t key_of(std::uint32_t from, std::uint32_t to) {
        return std::uint64_t{from} << 32U | to;
    }
    HostPair& add_host_pair(std::uint32_t from, std::uint32_t to);
    void tidy(HostPair& host_pair);
    void shrink();

    unsigned shift_;
    std::size_t budget_;
    std::size_t settled_ = 0;
    bool is_sample_ = false;
    std::vector<HostPair> host_pairs_;
    tsl::robin_map<std::uint64_t, std::uint32_t, IntegerHash> index_;
};

/// One host's part in a barrier. Here that is any collective that nobody leaves before all have
/// entered.
struct BarrierInterval {
    std::int64_t last_in = -never;   // so if no other host needs it to enter
    std::int64_t first_out = never;  // so if it left without needing the others, or never left
};

/// The barriers among the same hosts.
struct BarrierGroup {
    std::vector<std::uint32_t> hosts;
    std::vector<BarrierInterval> intervals;  // for each barrier, one for each host
    std::vector<std::int64_t> looseness;     // for each barrier
    std::uint64_t seen = 0;

    [[nodiscard]] std::size_t size() const { return looseness.size(); }
    [[nodiscard]] std::span<const BarrierInterval> operator[](std::size_t barrier) const {
        return std::span(intervals).subspan(barrier * hosts.size(), hosts.size());
    }
};

/// Past its budget it keeps only the least loose of each two, four... barriers of a group.
class Barriers {
public:
    explicit Barriers(std::size_t budget) : budget_(budget) {}

    void add(const std::vector<std::uint32_t>& hosts, std::span<const BarrierInterval> intervals,
             std::int64_t looseness);

    [[nodiscard]] const std::vector<BarrierGroup>& all() const { return groups_; }
    [[nodiscard]] bool is_sample() const { return stride_ > 1; }

private:
    void halve();

    std::size_t budget_;
    std::size_t intervals_ = 0;
    std::uint64_t stride_ = 1;
    std::vector<BarrierGroup> groups_;
    std::map<std::vector<std::uint32_t>, std::size_t> index_;
};

struct Evidence {
    HostPairs host_pairs;
    std::vector<Barriers> barriers;  // a sample, then those that fits were found to violate
};

}  // namespace mpitap::clocks
