#include "core/tables/statistics.hpp"

#include <cmath>
#include <utility>

namespace mpitap::inline tables {

void Cycles::add_many(std::int64_t cycles, std::int64_t time_ns) {
    include(cycles, time_ns, time_ns / cycles);
    squares += static_cast<Wide>(time_ns) * static_cast<Wide>(time_ns) / static_cast<Wide>(cycles);
}

void Cycles::merge(const Cycles& other) {
    count += other.count;
    total_ns += other.total_ns;
    exclusive_ns += other.exclusive_ns;
    shortest_ns = std::min(shortest_ns, other.shortest_ns);
    longest_ns = std::max(longest_ns, other.longest_ns);
    squares += other.squares;
}

double Cycles::mean_ns() const {
    return count == 0 ? 0 : static_cast<double>(total_ns) / static_cast<double>(count);
}

double Cycles::squared_deviations() const {
    if (count == 0) {
        return 0;
    }
    const Wide total_squared = static_cast<Wide>(total_ns) * static_cast<Wide>(total_ns);
    const Wide whole = total_squared / static_cast<Wide>(count);
    const double fraction =
        static_cast<double>(total_squared % static_cast<Wide>(count)) / static_cast<double>(count);
    return squares <= whole ? 0 : static_cast<double>(squares - whole) - fraction;
}

void Spread::add(std::int32_t rank, Number value) {
    Spread one;
    one.total_ = one.min_ = one.max_ = value;
    one.min_rank_ = one.max_rank_ = rank;
    one.ranks_ = 1;
    merge(one);
}

void Spread::merge(const Spread& other) {
    if (ranks_ == 0 || other.ranks_ == 0) {
        *this = ranks_ == 0 ? other : *this;
        return;
    }
    const Number distance = other.mean() - mean();
    squared_deviations_ += other.squared_deviations_ +
                           distance * distance * ranks_ * other.ranks_ / (ranks_ + other.ranks_);
    total_ += other.total_;
    ranks_ += other.ranks_;
    if (std::pair(other.min_, other.min_rank_) < std::pair(min_, min_rank_)) {
        min_ = other.min_;
        min_rank_ = other.min_rank_;
    }
    if (std::pair(-other.max_, other.max_rank_) < std::pair(-max_, max_rank_)) {
        max_ = other.max_;
        max_rank_ = other.max_rank_;
    }
}

Spread::Number Spread::deviation() const {
    return ranks_ == 0 ? 0 : std::sqrt(squared_deviations_ / ranks_);
}

void Statistics::add(std::int32_t rank, const Cycles& on_rank) {
    if (on_rank.count == 0) {
        return;
    }
    total_ns.add(rank, on_rank.total_ns);
    exclusive_ns.add(rank, on_rank.exclusive_ns);
    cycles.add(rank, on_rank.count);
    shortest_ns.add(rank, on_rank.shortest_ns);
    longest_ns.add(rank, on_rank.longest_ns);
    mean_ns.add(rank, on_rank.mean_ns());
    squared_deviations.add(rank, on_rank.squared_deviations());
}

std::int64_t rounded(Spread::Number number) { return std::llround(number); }

Cell ratio(Spread::Number part, Spread::Number whole) {
    return whole > 0 ? Cell(static_cast<double>(part / whole)) : Cell();
}

Cell mean_count(Spread::Number sum, Spread::Number among) {
    return among > 0 && std::fmod(sum, among) == 0 ? Cell(rounded(sum / among)) : ratio(sum, among);
}

}  // namespace mpitap::inline tables
