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
struct Passage {
    std::int64_t sent = 0;
    std::int64_t arrived = 0;
};

struct Link {
    std::uint32_t from = 0;
    std::uint32_t to = 0;
    std::vector<Passage> passages;
    std::size_t settled = 0;  // this many at the front are not looked at again
    std::size_t tidy_at = 0;
};

/// Keeps the passages that imply all others, for any corrections that are straight within each
/// 2^shift ns: the lower convex hull of those in each such piece of both clocks.
void keep_hulls(std::vector<Passage>& passages, unsigned shift, std::size_t from = 0);

/// The passages between pairs of hosts. Past its budget it makes the pieces longer.
class Links {
public:
    Links(unsigned shift, std::size_t budget) : shift_(shift), budget_(budget) {}

    void add(std::uint32_t from, std::uint32_t to, Passage passage) {
        const auto found = index_.find(key_of(from, to));
        Link& link = found != index_.end() ? links_[found->second] : add_link(from, to);
        link.passages.push_back(passage);
        if (link.passages.size() >= link.tidy_at) {
            tidy(link);
        }
    }

    [[nodiscard]] const std::vector<Link>& all() const { return links_; }
    /// The shortest pieces for which nothing is lost.
    [[nodiscard]] unsigned shift() const { return shift_; }
    /// Whether passages were dropped that the others do not imply.
    [[nodiscard]] bool is_sample() const { return is_sample_; }

private:
    static std::uint64_t key_of(std::uint32_t from, std::uint32_t to) {
        return std::uint64_t{from} << 32U | to;
    }
    Link& add_link(std::uint32_t from, std::uint32_t to);
    void tidy(Link& link);
    void shrink();

    unsigned shift_;
    std::size_t budget_;
    std::size_t settled_ = 0;
    bool is_sample_ = false;
    std::vector<Link> links_;
    tsl::robin_map<std::uint64_t, std::uint32_t, IntegerHash> index_;
};

/// One host's part in a collective that nobody leaves before all have entered.
struct Stay {
    std::int64_t last_in = -never;   // so if no other host needs it to enter
    std::int64_t first_out = never;  // so if it left without needing the others, or never left
};

/// Such collectives among the same hosts.
struct Circle {
    std::vector<std::uint32_t> hosts;
    std::vector<Stay> stays;              // for each gathering, one for each host
    std::vector<std::int64_t> looseness;  // for each gathering
    std::uint64_t seen = 0;

    [[nodiscard]] std::size_t size() const { return looseness.size(); }
    [[nodiscard]] std::span<const Stay> operator[](std::size_t gathering) const {
        return std::span(stays).subspan(gathering * hosts.size(), hosts.size());
    }
};

/// Past its budget it keeps only the least loose of each two, four... gatherings of a circle.
class Gatherings {
public:
    explicit Gatherings(std::size_t budget) : budget_(budget) {}

    void add(const std::vector<std::uint32_t>& hosts, std::span<const Stay> stays,
             std::int64_t looseness);

    [[nodiscard]] const std::vector<Circle>& all() const { return circles_; }
    [[nodiscard]] bool is_sample() const { return stride_ > 1; }

private:
    void halve();

    std::size_t budget_;
    std::size_t stays_ = 0;
    std::uint64_t stride_ = 1;
    std::vector<Circle> circles_;
    std::map<std::vector<std::uint32_t>, std::size_t> index_;
};

struct Evidence {
    std::vector<Links> links;            // several, so that threads can fill them
    std::vector<Gatherings> gatherings;  // a sample, then those that fits were found to violate
};

}  // namespace mpitap::clocks
