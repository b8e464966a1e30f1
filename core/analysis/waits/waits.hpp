// Who waited for whom, and what is on the critical path. See docs/waits.md.
#pragma once

#include <memory>
#include <vector>

#include "core/analysis/analysis.hpp"
#include "core/analysis/waits/path.hpp"

namespace mpitap::waits {

class Waits final : public analysis::Analysis {
public:
    Waits(const index::Trace& trace, const timeline::Scope& scope);
    ~Waits() override;

    [[nodiscard]] bool needs_all_ranks() const override { return true; }
    [[nodiscard]] std::uint32_t slices_ahead() const override;
    [[nodiscard]] std::unique_ptr<Analysis> clone() override;
    void read_note(std::uint32_t slice, std::string_view note) override;
    std::string take_sums() override;
    void add_sums(std::string_view sums) override;
    void finish(const analysis::MatchCounts& counts) override;

    // After finish().
    [[nodiscard]] Result result() const override;
    [[nodiscard]] std::vector<Finding> findings() const;
    /// The critical path in order of time, in a few thousand pieces at most.
    [[nodiscard]] const std::vector<PathSegment>& critical_segments() const { return segments_; }

private:
    struct State;
    class Clone;

    std::unique_ptr<State> state_;
    std::vector<PathSegment> segments_;
};

}  // namespace mpitap::waits
