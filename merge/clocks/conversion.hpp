// From one clock domain's ticks to nanoseconds from the start of the job.
//
//   ticks --(one rate)--> local time, from the domain's first anchor --(correction)--> job time
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <utility>
#include <vector>

#include "core/model/limits.hpp"
#include "merge/discover/anchors.hpp"

namespace mpitap::clocks {

/// Far more than any working clock strays.
inline constexpr double most_drift = 2000e-6;

/// What to add to local time, beyond a constant: straight between knots that are 2^shift ns apart
/// from local time 0, and level outside them. Its slope is at most `most_drift`.
struct Correction {
    std::vector<std::int64_t> knots;  // none, or at least two
    unsigned shift = 0;

    [[nodiscard]] std::int64_t at(std::int64_t local_ns) const {
        const auto piece = static_cast<std::uint64_t>(local_ns >> shift);
        if (piece >= knots.size() - 1) [[unlikely]] {
            return local_ns < 0 ? knots.front() : knots.back();
        }
        const std::int64_t into = local_ns - static_cast<std::int64_t>(piece << shift);
        const __int128_t rise = knots[piece + 1] - knots[piece];
        return knots[piece] + static_cast<std::int64_t>(rise * into >> shift);
    }
};

/// In integers, so the same on every machine. Any ticks at all give a time from 0 to `latest_ns`,
/// and later ticks never give an earlier time.
class Conversion {
public:
    static constexpr std::int64_t latest_ns = limits::latest_ns;

    Conversion() = default;
    /// `start_ns` is the job time of the line's first anchor, before the correction.
    Conversion(const discover::TickLine& line, std::int64_t start_ns, Correction correction = {});

    /// For a start, or an end other than `never`.
    [[nodiscard, gnu::always_inline]] std::int64_t operator()(std::int64_t ticks) const {
        const std::int64_t local = scaled(std::clamp(ticks, lowest_, highest_) - first_ticks_);
        const std::int64_t bend = correction_.knots.empty() ? 0 : correction_.at(local);
        return std::clamp<std::int64_t>(start_ns_ + local + bend, 0, latest_ns);
    }

    /// For a number of ticks that is no interval, such as Record::inside().
    [[nodiscard]] std::int64_t duration(std::int64_t ticks) const {
        return scaled(std::clamp<std::int64_t>(ticks, 0, highest_ - first_ticks_));
    }

    /// The inverse of the correction, to within a nanosecond.
    [[nodiscard]] std::int64_t local_time(std::int64_t job_ns) const {
        const std::int64_t bent = job_ns - start_ns_;
        std::int64_t local = bent;
        for (int round = 0; round < 8 && !correction_.knots.empty(); ++round) {
            if (const std::int64_t before = std::exchange(local, bent - correction_.at(local));
                std::abs(local - before) < 100) {
                break;
            }
        }
        return local;
    }

    auto fields() {
        return std::tie(first_ticks_, lowest_, highest_, rate_, start_ns_, correction_.knots,
                        correction_.shift);
    }

private:
    static constexpr unsigned fraction_bits = 52;

    [[nodiscard]] std::int64_t scaled(std::int64_t ticks) const {
        return static_cast<std::int64_t>(__int128_t{ticks} * rate_ >> fraction_bits);
    }

    std::int64_t first_ticks_ = 0;
    std::int64_t lowest_ = 0;  // ticks outside these would overflow
    std::int64_t highest_ = latest_ns;
    std::int64_t rate_ = std::int64_t{1} << fraction_bits;
    std::int64_t start_ns_ = 0;
    Correction correction_;
};

}  // namespace mpitap::clocks
