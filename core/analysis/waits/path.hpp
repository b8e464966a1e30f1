// The critical path, summed so that its size does not grow with its length.
#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "core/analysis/waits/code.hpp"
#include "core/analysis/waits/value_map.hpp"

namespace mpitap::waits {

struct PathSegment {
    std::int64_t from_ns = 0;
    std::int64_t to_ns = 0;
    std::int32_t rank = 0;
    /// The path changed rank within it, faster than the resolution; `rank` is the commonest.
    bool mixed = false;
};

struct RankBin {
    std::uint32_t bin = 0;
    std::int32_t rank = 0;

    [[nodiscard]] std::uint64_t hash() const { return hash_of(bin, rank); }
    bool operator==(const RankBin&) const = default;
};

/// The path's time on one rank within one bin.
struct Stay {
    Window span{never, 0};
    std::int64_t time_ns = 0;

    void merge(const Stay& other) {
        span = {std::min(span.from_ns, other.span.from_ns), std::max(span.to_ns, other.span.to_ns)};
        time_ns += other.time_ns;
    }
};

/// Its parts may come in any order.
class Path {
public:
    using Times = ValueMap<Culprit, std::int64_t>;

    Path() = default;
    /// For a path that lies within `span`.
    Path(Window span, std::size_t ranks);

    void add_time(const Culprit& culprit, std::int64_t time_ns) {
        value_at(times_, culprit) += time_ns;
    }
    void add_stay(std::int32_t rank, Window time) {
        if (time.from_ns >= bin_time_.from_ns && time.to_ns <= bin_time_.to_ns) [[likely]] {
            value_at(stays_, {bin_, rank}).merge({time, time.length_ns()});
        } else {
            add_across(rank, time);
        }
    }

    [[nodiscard]] const Times& times() const { return times_; }
    /// In order of time, and a few thousand at most.
    [[nodiscard]] std::vector<PathSegment> segments() const;
    [[nodiscard]] std::int64_t length_ns() const;

    auto fields() { return std::tie(times_, stays_); }

private:
    void add_across(std::int32_t rank, Window time);

    Times times_;
    ValueMap<RankBin, Stay> stays_;

    std::int64_t from_ns_ = 0;
    std::int64_t bin_ns_ = 1;
    // The bin that was used last.
    std::uint32_t bin_ = 0;
    Window bin_time_{0, 0};
};

}  // namespace mpitap::waits
