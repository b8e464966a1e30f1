// The point-to-point messages of a job: between whom, how large, how fast, and which were lost.
#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <map>
#include <tuple>
#include <vector>

#include "core/model/job.hpp"
#include "core/support/hash.hpp"
#include "core/tables/latency_fit.hpp"
#include "core/tables/table.hpp"

namespace mpitap::traffic {

struct Volume {
    std::int64_t messages = 0;
    std::int64_t bytes = 0;

    void merge(const Volume& other) {
        messages += other.messages;
        bytes += other.bytes;
    }
};

struct PairVolume {
    std::int32_t from = 0;
    std::int32_t to = 0;
    Volume volume;
};

/// A message counts where it is sent.
class Messages {
public:
    /// The matrix keeps this many pairs of ranks, the largest.
    static constexpr std::size_t most_pairs = 1U << 20;

    /// What one rank sent to each other.
    using Row = tsl::robin_map<std::int32_t, Volume, IntegerHash>;

    /// A selected send or receive, at its end, and its rank's row.
    void add(const timeline::Operation& op, Row& row) {
        if (op.closing == timeline::Closing::cancelled) {
            return;
        }
        if (op.match > timeline::Match::matched) [[unlikely]] {
            add_unmatched(op);
        }
        if (op.side == timeline::Side::receive) {
            ++receives_;
            return;
        }
        const Volume message{1, std::max<std::int64_t>(op.sent_bytes, 0)};
        sizes_[size_class(message.bytes)].merge(message);
        if (op.peer >= 0) {
            row[op.peer].merge(message);
        }
    }
    /// What a selected call completed.
    void add_transfer(const Job& job, timeline::Operations completed);
    /// Once for each rank, with all that it sent.
    void add_row(std::int32_t rank, const Row& row);
    void merge(const Messages& other);
    /// After the last of the above.
    void finish();

    [[nodiscard]] Volume total() const;
    [[nodiscard]] std::int64_t receives() const { return receives_; }
    /// The largest first.
    [[nodiscard]] const std::vector<PairVolume>& pairs() const { return pairs_; }
    /// Also those that the matrix does not keep.
    [[nodiscard]] std::int64_t pair_count() const { return std::ssize(pairs_) + dropped_pairs_; }

    [[nodiscard]] Table matrix_table() const;
    [[nodiscard]] Table sizes_table() const;
    [[nodiscard]] Table fit_table() const;
    [[nodiscard]] Table unmatched_table(const Job& job) const;
    [[nodiscard]] std::vector<std::string> notices() const;

    auto fields() {
        return std::tie(pairs_, dropped_pairs_, dropped_messages_, receives_, sizes_, within_hosts_,
                        between_hosts_, unmatched_);
    }

private:
    struct Unmatched {
        Volume volume;
        // Of the first.
        std::int64_t time_ns = never;
        std::int32_t rank = 0;
        std::int32_t peer = absent;
        std::int32_t tag = absent;

        void merge(const Unmatched& other);
    };

    void add_unmatched(const timeline::Operation& op);
    void add_pair(const PairVolume& pair);
    void drop_small_pairs();

    std::vector<PairVolume> pairs_;
    std::int64_t dropped_pairs_ = 0;
    std::int64_t dropped_messages_ = 0;
    std::int64_t receives_ = 0;
    std::array<Volume, size_classes> sizes_{};
    LatencyFit within_hosts_;
    LatencyFit between_hosts_;
    std::map<std::tuple<matching::Match, std::uint32_t, Call, matching::Side>, Unmatched>
        unmatched_;  // by site
};

}  // namespace mpitap::traffic
