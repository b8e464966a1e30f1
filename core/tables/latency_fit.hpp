// The time that a message takes, as a straight line in its size, from a trace's own transfers.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <tuple>
#include <vector>

#include "core/timeline/rank_timeline.hpp"

namespace mpitap::inline tables {

/// Sizes are grouped by powers of two: class 0 is empty, and class n is 2^(n-1) to 2^n - 1 bytes.
inline constexpr std::size_t size_classes = 64;
inline std::size_t size_class(std::int64_t bytes) {
    return std::bit_width(static_cast<std::uint64_t>(std::max<std::int64_t>(bytes, 0)));
}

struct Transfer {
    const timeline::Operation* receive = nullptr;
    std::int64_t time_ns = 0;
};

/// Of the operations that one call completed, the receive whose whole transfer the trace shows: its
/// send began last, while the call was already waiting, nothing larger was under way, and it did
/// not mostly wait for its sender to come back to MPI.
std::optional<Transfer> timed_transfer(timeline::Operations completed);

struct TransferLine {
    double latency_ns = 0;
    double ns_per_byte = 0;
    /// Whether the sizes differed enough to tell the two apart. If not, the line only holds near
    /// the sizes that were seen.
    bool has_latency = false;
    bool has_bandwidth = false;

    [[nodiscard]] double time_ns(double bytes) const { return latency_ns + ns_per_byte * bytes; }
};

/// Use one for transfers within a host and one for those between hosts. It goes by the median of
/// each size class, so a process that was descheduled now and then does not bend it.
class LatencyFit {
public:
    struct Typical {
        std::int64_t transfers = 0;
        double bytes = 0;
        double time_ns = 0;
    };

    /// A transfer whose whole time is known: from the start of the send to the return of a call
    /// that was already waiting for it, and for nothing else.
    void add(std::int64_t bytes, std::int64_t time_ns);

    auto fields() { return std::tie(bins_, transfers_); }

    [[nodiscard]] std::int64_t transfers() const { return transfers_; }
    /// The median transfer of a size class, if it has any.
    [[nodiscard]] std::optional<Typical> typical(std::size_t size_class) const;
    /// None without transfers.
    [[nodiscard]] std::optional<TransferLine> line() const;

private:
    struct Bin {
        std::int64_t transfers = 0;
        std::int64_t bytes = 0;
        std::int64_t time_ns = 0;

        auto fields() { return std::tie(transfers, bytes, time_ns); }
    };

    std::array<std::vector<Bin>, size_classes> bins_;  // by time, eight to each power of two
    std::int64_t transfers_ = 0;
};

}  // namespace mpitap::inline tables
