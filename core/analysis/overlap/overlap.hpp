// Did the non-blocking calls hide anything? See docs/overlap.md.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "core/analysis/analysis.hpp"
#include "core/analysis/overlap/report.hpp"

namespace mpitap::overlap {

/// Of a rank's selected calls, between init and finalize.
struct Activity {
    std::int64_t first_ns = never;
    std::int64_t last_ns = 0;
    std::int64_t inside_ns = 0;  // of its first thread

    void merge(const Activity& other) {
        first_ns = std::min(first_ns, other.first_ns);
        last_ns = std::max(last_ns, other.last_ns);
        inside_ns += other.inside_ns;
    }
};

struct OverlapSums {
    std::map<std::pair<std::uint32_t, Call>, PostingSite> sites;  // by line
    std::array<LatencyFit, 2> fits;
    std::vector<Activity> ranks;
    LeftOut left_out;

    auto fields() { return std::tie(sites, fits, ranks, left_out); }
};

class Overlap final : public analysis::Summing<OverlapSums> {
public:
    Overlap(const index::Trace& trace, const timeline::Scope& scope);

    std::unique_ptr<Analysis> clone() override;

    void begin_rank(const timeline::RankTimeline& rank) override;
    void on_step(const timeline::Step& step) override;
    void on_unfinished(const timeline::Operation& request) override;

    void finish(const analysis::MatchCounts& counts) override;
    [[nodiscard]] Result result() const override;
    /// After finish().
    [[nodiscard]] std::vector<Finding> findings() const;

private:
    /// Shared by the clones.
    struct Lookup {
        std::vector<std::uint32_t> lines;  // by site
        std::vector<std::uint32_t> hosts;  // by rank
    };

    Overlap(const Job& job, const timeline::Scope& scope, std::shared_ptr<const Lookup> lookup);

    void note_activity(const timeline::Step& step);
    void note_completion(const timeline::Step& step);
    void share_completion(const timeline::Step& step);
    void account(const timeline::Operation& op, const Exposure& exposure);
    void account_chance(const timeline::Operation& op, PostingSite& site) const;
    PostingSite& site_of(const timeline::Operation& op);
    [[nodiscard]] bool crosses_hosts(const timeline::Operation& op) const;

    const Job& job_;
    const timeline::Scope& scope_;
    std::shared_ptr<const Lookup> lookup_;
    std::vector<PostingSite*> last_used_;  // by site
    Activity* activity_ = nullptr;         // of the rank at hand, if that is selected
    Outcome outcome_;
};

}  // namespace mpitap::overlap
