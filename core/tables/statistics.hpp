// The one accumulator behind the statistics of calls, call sites and regions.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>

#include "core/model/record.hpp"
#include "core/tables/table.hpp"

namespace mpitap::inline tables {

/// The cycles (calls, or instances of a region) of one thing on one rank. All of it is integers, so
/// merging gives the same result in any order.
struct Cycles {
    __extension__ using Wide = unsigned __int128;

    std::int64_t count = 0;
    std::int64_t total_ns = 0;
    std::int64_t exclusive_ns = 0;  // less what was nested in it
    std::int64_t shortest_ns = never;
    std::int64_t longest_ns = 0;
    Wide squares = 0;

    void add(std::int64_t time_ns) {
        include(1, time_ns, time_ns);
        squares += Wide{static_cast<std::uint64_t>(time_ns)} * static_cast<std::uint64_t>(time_ns);
    }
    /// Cycles of which only the sum is known; each counts as the mean.
    void add_many(std::int64_t cycles, std::int64_t time_ns);
    void merge(const Cycles& other);

    [[nodiscard]] double mean_ns() const;
    /// The sum of squared deviations from the mean.
    [[nodiscard]] double squared_deviations() const;

private:
    void include(std::int64_t cycles, std::int64_t time_ns, std::int64_t each_ns) {
        count += cycles;
        total_ns += time_ns;
        exclusive_ns += time_ns;
        shortest_ns = std::min(shortest_ns, each_ns);
        longest_ns = std::max(longest_ns, each_ns);
    }
};

/// One quantity across ranks. On a tie the lowest rank holds the extreme.
class Spread {
public:
    /// Wide enough for the nanoseconds of a long, wide job to add up exactly.
    using Number = long double;

    void add(std::int32_t rank, Number value);
    void merge(const Spread& other);

    [[nodiscard]] std::int64_t ranks() const { return ranks_; }
    [[nodiscard]] Number total() const { return total_; }
    [[nodiscard]] Number mean() const { return ranks_ == 0 ? 0 : total_ / ranks_; }
    /// The standard deviation of the ranks that took part.
    [[nodiscard]] Number deviation() const;
    [[nodiscard]] Number min() const { return min_; }
    [[nodiscard]] Number max() const { return max_; }
    [[nodiscard]] std::int64_t min_rank() const { return min_rank_; }
    [[nodiscard]] std::int64_t max_rank() const { return max_rank_; }

private:
    Number total_ = 0;
    Number squared_deviations_ = 0;
    Number min_ = 0;
    Number max_ = 0;
    std::int32_t ranks_ = 0;
    std::int32_t min_rank_ = absent;
    std::int32_t max_rank_ = absent;
};

/// The cycles of one thing, across the ranks that had any.
struct Statistics {
    Spread total_ns;
    Spread exclusive_ns;
    Spread cycles;
    Spread shortest_ns;
    Spread longest_ns;
    Spread mean_ns;
    Spread squared_deviations;

    void add(std::int32_t rank, const Cycles& on_rank);
};

/// The nearest integer, as tables hold times and counts.
std::int64_t rounded(Spread::Number number);

/// `part / whole`, or unknown if there is no whole.
Cell ratio(Spread::Number part, Spread::Number whole);

/// A mean of counts: an integer where it is one, so that text shows no decimals.
Cell mean_count(Spread::Number sum, Spread::Number among);

}  // namespace mpitap::inline tables
