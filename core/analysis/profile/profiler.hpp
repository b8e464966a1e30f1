#pragma once

#include <memory>
#include <vector>

#include "core/analysis/analysis.hpp"
#include "core/analysis/profile/tallies.hpp"

namespace mpitap::profile {

struct ProfileSums {
    struct Rank {
        ClockedTime time;
        std::int64_t open_calls = 0;  // they never returned

        auto fields() { return std::tie(time, open_calls); }
    };

    Tallies tallies;
    std::vector<Rank> ranks;

    auto fields() { return std::tie(tallies, ranks); }
};

class Profiler final : public analysis::Summing<ProfileSums> {
public:
    Profiler(const index::Trace& trace, const timeline::Scope& scope);

    [[nodiscard]] bool needs_links() const override { return false; }
    std::unique_ptr<Analysis> clone() override;

    void begin_rank(const timeline::RankTimeline& rank) override;
    void on_step(const timeline::Step& step) override;
    void on_unfinished(const timeline::Operation& request) override { add_arrival(request); }
    void end_rank(const timeline::RankTimeline& rank, std::span<const index::NextCall>) override;

    void finish(const analysis::MatchCounts& counts) override;
    /// After finish().
    [[nodiscard]] const Profile& profile() const { return profile_; }

private:
    Profiler(const Job& job, const timeline::Scope& scope, std::span<const std::uint32_t> groups);

    void count(const timeline::Step& step);
    void add_parts(const timeline::Step& step, Tally& tally);
    void add_arrival(const timeline::Operation& op);
    void take_from_enclosing(const timeline::Step& step, std::int64_t time_ns);
    void add_rank(std::int32_t rank, std::int64_t calls);
    void add_notices();

    const Job& job_;
    const timeline::Scope& scope_;
    std::vector<std::uint32_t> site_groups_;  // of the original
    Profile profile_;

    // Of the rank at hand, if it is selected.
    bool is_selected_ = false;
    RankClock clock_;
    std::vector<timeline::CallSpan> nested_;  // calls from callbacks that may enclose more
};

/// Call it on all workers. Only the leader gets the profile.
Profile profile_of(const index::Trace& trace, const Selection& selection = {});

}  // namespace mpitap::profile
