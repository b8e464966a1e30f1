// Did the non-blocking calls hide anything? See docs/overlap.md.
#pragma once

#include <tsl/robin_map.h>

#include <array>
#include <cstdint>
#include <vector>

#include "core/analysis/analysis.hpp"
#include "core/analysis/overlap/report.hpp"
#include "core/support/hash.hpp"
#include "core/timeline/per_thread.hpp"

namespace mpitap::overlap {

class Overlap : public analysis::Analysis {
public:
    Overlap(const Job& job, const Selection& selection);

    [[nodiscard]] unsigned wants() const override {
        return matching::hears::steps | matching::hears::completions;
    }
    void on_step(const matching::Step& step) override;
    void on_completion(matching::Operations operations) override;
    void finish(const matching::MatchCounts& counts) override;

    [[nodiscard]] Result result() const override;
    [[nodiscard]] std::vector<Finding> findings() const;

private:
    /// Counts one thread's time outside MPI.
    struct Clock {
        std::int64_t inside_ns = 0;
        std::int64_t until_ns = 0;  // the end of its last call

        [[nodiscard]] std::int64_t outside_at(std::int64_t time_ns) const {
            return std::max(time_ns, until_ns) - inside_ns;
        }
    };
    struct Rank {
        std::uint32_t pauses = 0;
        std::int64_t first_ns = never;  // of its selected calls, between init and finalize
        std::int64_t last_ns = 0;
        std::int64_t inside_ns = 0;
    };
    /// What is measured of a request until its partner is known, by its operation's slot.
    struct Request {
        std::int64_t window_ns = 0;  // until it is completed, the clock's reading at its posting
        std::int64_t posting_ns = 0;
        std::int64_t polling_ns = 0;
        std::uint32_t pauses = 0;
        bool nested_completion = false;
        bool interrupted = false;  // by a pause or a gap
    };

    void note_lifetime(const Event& event, std::int64_t inside_ns);
    void note_completion(const matching::Operation& op, const Event& event);
    void share_completion(matching::Operations operations);
    [[nodiscard]] Exposure measure(const matching::Operation& op, std::size_t together) const;
    void account(const matching::Operation& op, const Exposure& exposure);
    PostingSite& site_of(const matching::Operation& op);
    [[nodiscard]] bool crosses_hosts(const matching::Operation& op) const;

    const Job& job_;
    Window window_;
    std::vector<std::uint32_t> lines_;
    std::vector<std::uint32_t> hosts_;  // by rank
    timeline::PerThread<Clock> clocks_;
    std::vector<Rank> ranks_;
    std::vector<Request> requests_;
    std::vector<std::int64_t> waits_ns_;  // of the operations of one call
    tsl::robin_map<std::uint64_t, std::size_t, IntegerHash> site_numbers_;
    Outcome outcome_;
};

}  // namespace mpitap::overlap
