// A Selection, resolved against one trace.
#pragma once

#include <vector>

#include "core/index/trace.hpp"
#include "core/model/selection.hpp"

namespace mpitap::timeline {

class Scope {
public:
    /// A region is given by its name or by the last names of its path; letter case and spaces
    /// around it count only where they tell two regions apart. Throws a usage error if the trace
    /// has no such name.
    Scope(const index::Trace& trace, const Selection& selection);

    [[nodiscard]] Window window() const { return window_; }
    [[nodiscard]] bool has_rank(std::int32_t rank) const { return ranks_[rank] != 0; }
    [[nodiscard]] bool has_region(index::RegionId region) const { return regions_[region] != 0; }
    [[nodiscard]] bool is_region_only() const { return !has_region(index::no_region); }
    [[nodiscard]] bool is_narrowed() const { return is_narrowed_; }

    [[nodiscard]] bool has(std::int32_t rank, const index::CallSpan& call) const {
        return !is_narrowed_ ||
               (call.start <= window_.to_ns && (call.end >= window_.from_ns || !call.returned) &&
                has_rank(rank) && has_region(call.region));
    }
    [[nodiscard]] bool has_posting(const index::Operation& op) const {
        return has(op.rank, op.posting);
    }
    /// Only of an operation that a call ended, or is blocked on.
    [[nodiscard]] bool has_completion(const index::Operation& op) const {
        return has(op.rank, op.completion);
    }

private:
    Window window_;
    bool is_narrowed_;
    std::vector<std::uint8_t> ranks_;
    std::vector<std::uint8_t> regions_;
};

/// For each site, the first one with the same location as its caller `frames` up, or as its
/// outermost recorded caller. With no frames, this joins the sites that share a line.
std::vector<std::uint32_t> site_groups(const Job& job, std::size_t frames = 0);

/// Puts each call at its site_groups(). Throws a usage error if no callers were recorded.
void group_by_caller(index::Trace& trace, std::size_t frames);

}  // namespace mpitap::timeline
