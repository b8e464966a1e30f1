// A chain of activities across ranks, summed so that its size does not grow with its length.
#pragma once

#include <tsl/robin_map.h>

#include <cstdint>
#include <vector>

#include "core/analysis/waits/code.hpp"

namespace mpitap::waits {

struct PathSegment {
    std::int64_t from_ns = 0;
    std::int64_t to_ns = 0;
    std::int32_t rank = 0;
    /// The path changed rank within it, faster than the resolution; `rank` is the commonest.
    bool mixed = false;
    std::int64_t lead_ns = 0;  // of `rank` over the others
};

class Path {
public:
    using Times = tsl::robin_map<Culprit, std::int64_t, CulpritHash>;

    explicit Path(std::int64_t resolution_ns) : resolution_ns_(resolution_ns) {}

    // In order of time.
    void add(Culprit culprit, std::int64_t from_ns, std::int64_t to_ns);
    void add(const Path& later);

    [[nodiscard]] const Times& times() const { return times_; }
    [[nodiscard]] const std::vector<PathSegment>& segments() const { return segments_; }
    [[nodiscard]] std::int64_t length_ns() const;

private:
    void append(const PathSegment& segment);

    std::int64_t resolution_ns_;
    Times times_;
    std::vector<PathSegment> segments_;
};

}  // namespace mpitap::waits
