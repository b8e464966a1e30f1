// Traces seen another way. No event is removed, so matching works as before.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/model/trace.hpp"
#include "core/timeline/region_stacks.hpp"

namespace mpitap::timeline {

/// Follows which threads are inside one region. It is given by its name or by the last names of its
/// path; letter case and spaces around it count only where they tell two regions apart.
class RegionFilter {
public:
    RegionFilter(const Job& job, const std::string& region);

    /// Whether the trace has a name that could be, or end, the wanted path.
    [[nodiscard]] bool can_match() const;
    /// Give it the events from the start. The region's own begin and end are inside it.
    bool feed(const Event& event);
    [[nodiscard]] bool is_inside(std::int32_t rank, std::uint32_t thread) const {
        return inside_[stacks_.current(rank, thread)];
    }

private:
    [[nodiscard]] std::string comparable(const std::string& text) const;

    const Job& job_;
    RegionStacks stacks_;
    bool exact_ = true;
    std::string wanted_;
    std::vector<bool> inside_{false};  // by RegionId
};

/// Marks the events outside the region, which Selection::has() then refuses. Throws a usage error
/// if the trace has no such name.
std::unique_ptr<Trace> narrowed_to_region(std::unique_ptr<Trace> trace, const std::string& region);

/// For each site, the first one with the same location as its caller `frames` up, or as its
/// outermost recorded caller. With no frames, this joins the sites that share a line.
std::vector<std::uint32_t> site_groups(const Job& job, std::size_t frames = 0);

/// Puts each call at its site_groups(). Throws a usage error if no callers were recorded.
std::unique_ptr<Trace> grouped_by_caller(std::unique_ptr<Trace> trace, std::size_t frames);

}  // namespace mpitap::timeline
