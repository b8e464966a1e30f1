// Splits each rank's time steps into their parts, and counts the global reductions in them.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/analysis/traffic/pattern.hpp"
#include "core/matching/operation.hpp"
#include "core/timeline/views.hpp"

namespace mpitap::traffic {

namespace step_part {
enum Part : std::uint8_t { update, compute, wait, remainder, reductions, other_mpi, count };
}

struct ReductionSite {
    std::uint32_t site = no_site;
    Call call = Call::flush;
    std::int64_t calls = 0;
    std::int64_t bytes = 0;
    std::int64_t time_ns = 0;  // of the calls that complete them too
};

/// On a rank without a loop, there are no steps and the rest covers its whole run.
struct RankSteps {
    std::int32_t rank = 0;
    std::int64_t steps = 0;
    std::array<std::int64_t, step_part::count> parts_ns{};
    std::vector<ReductionSite> reductions;
};

class StepSplitter {
public:
    StepSplitter(const Job& job, const Selection& selection, const Pattern& pattern);

    void feed(const matching::Step& step);
    /// Of the selected ranks.
    [[nodiscard]] std::vector<RankSteps> ranks() const;

private:
    enum class Phase : std::uint8_t { ignored, before_loop, in_loop, after_loop };

    struct Rank {
        Phase phase = Phase::ignored;
        bool paused = false;
        Loop loop;
        std::int64_t middle_ns = 0;  // of the loop
        std::int64_t left_mpi_ns = 0;
        std::int64_t open_requests = 0;  // of exchanges
        std::int64_t marker_sends = 0;
        int signs_of_setup = 0;
        RankSteps result;
    };

    [[nodiscard]] bool is_exchange(const Rank& rank, const matching::Operation& operation) const;
    [[nodiscard]] bool is_global_reduction(const matching::Operation& operation) const;
    void add_outside(Rank& rank, const Event& event);
    void follow_loop(Rank& rank, const matching::Step& step) const;
    void add_call(Rank& rank, const matching::Step& step, std::int64_t time_ns) const;

    const Job& job_;
    Window window_;
    const std::vector<SiteUse>& sites_;
    std::optional<timeline::RegionFilter> region_;
    std::vector<Rank> ranks_;
    std::int32_t global_size_ = 0;  // a communicator this large is global
};

}  // namespace mpitap::traffic
