// The point-to-point messages of a job: between whom, how large, how fast, and which were lost.
#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <map>
#include <tuple>
#include <vector>

#include "core/matching/operation.hpp"
#include "core/model/job.hpp"
#include "core/support/hash.hpp"
#include "core/tables/latency_fit.hpp"
#include "core/tables/table.hpp"

namespace mpitap::traffic {

struct Volume {
    std::int64_t messages = 0;
    std::int64_t bytes = 0;
};

struct PairVolume {
    std::int32_t from = 0;
    std::int32_t to = 0;
    Volume volume;
};

/// A message counts where it is sent, if that call is selected.
class Messages {
public:
    /// The matrix has no more pairs of ranks than this.
    static constexpr std::size_t most_pairs = 1U << 20;

    explicit Messages(const Job& job) : job_(job) {}

    /// What one call completed.
    void add(matching::Operations operations);
    void add_unmatched(const matching::Operation& operation);

    [[nodiscard]] Volume total() const;
    /// The largest first.
    [[nodiscard]] std::vector<PairVolume> pairs() const;
    [[nodiscard]] std::size_t pair_count() const { return pairs_.size(); }

    [[nodiscard]] Table matrix_table() const;
    [[nodiscard]] Table sizes_table() const;
    [[nodiscard]] Table fit_table() const;
    [[nodiscard]] Table unmatched_table() const;
    [[nodiscard]] std::vector<std::string> notices() const;

private:
    struct Unmatched {
        Volume volume;
        // Of the first.
        std::int64_t time_ns = never;
        std::int32_t rank = 0;
        std::int32_t peer = absent;
        std::int32_t tag = absent;
    };

    void add_send(const matching::Operation& send);
    void add_transfer(matching::Operations operations);

    const Job& job_;
    tsl::robin_map<std::uint64_t, Volume, IntegerHash> pairs_;
    Volume past_limit_;
    std::array<Volume, size_classes> sizes_{};
    LatencyFit within_hosts_;
    LatencyFit between_hosts_;
    std::map<std::tuple<matching::Match, std::uint32_t, Call, matching::Side>, Unmatched>
        unmatched_;  // by site
};

}  // namespace mpitap::traffic
