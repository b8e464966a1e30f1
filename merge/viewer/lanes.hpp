#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/model/job.hpp"
#include "core/model/selection.hpp"

namespace mpitap::viewer {

/// The timeline's rows: one for each selected thread. Past the limits, the last threads of a rank
/// share a lane, and then neighbouring ranks do.
class Lanes {
public:
    static constexpr std::uint32_t most = 8192;
    static constexpr std::uint32_t most_per_rank = 64;

    struct Lane {
        std::string label;
        std::int32_t first_rank = 0;
        std::int32_t last_rank = 0;
        std::uint32_t threads = 0;  // of all its ranks together
    };

    Lanes(const Job& job, const Selection& selection);

    [[nodiscard]] bool has(std::int32_t rank) const { return ranks_[rank].count != 0; }
    /// Only of a rank that it has.
    [[nodiscard]] std::uint32_t of(std::int32_t rank, std::uint32_t thread) const {
        return ranks_[rank].first + std::min(thread, ranks_[rank].count - 1);
    }
    [[nodiscard]] std::uint32_t size() const { return static_cast<std::uint32_t>(lanes_.size()); }
    [[nodiscard]] const std::vector<Lane>& all() const { return lanes_; }

private:
    struct Range {
        std::uint32_t first = 0;
        std::uint32_t count = 0;
    };

    void add_threads(std::int32_t rank, std::uint32_t threads, std::uint32_t most_lanes);

    std::vector<Range> ranks_;
    std::vector<Lane> lanes_;
};

}  // namespace mpitap::viewer
