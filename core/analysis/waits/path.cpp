#include "core/analysis/waits/path.hpp"

namespace mpitap::waits {

void Path::add(Culprit culprit, std::int64_t from_ns, std::int64_t to_ns) {
    if (to_ns > from_ns) {
        times_[culprit] += to_ns - from_ns;
        append({from_ns, to_ns, culprit.rank, false, to_ns - from_ns});
    }
}

void Path::add(const Path& later) {
    for (const auto& [culprit, time_ns] : later.times_) {
        times_[culprit] += time_ns;
    }
    for (const PathSegment& segment : later.segments_) {
        append(segment);
    }
}

void Path::append(const PathSegment& segment) {
    if (segments_.empty()) {
        segments_.push_back(segment);
        return;
    }
    PathSegment& last = segments_.back();
    const bool continues =
        last.rank == segment.rank && last.to_ns == segment.from_ns && !last.mixed && !segment.mixed;
    if (!continues && segment.to_ns - last.from_ns >= resolution_ns_) {
        segments_.push_back(segment);
        return;
    }
    last.to_ns = segment.to_ns;
    last.mixed = last.mixed || segment.mixed || last.rank != segment.rank;
    last.lead_ns += last.rank == segment.rank ? segment.lead_ns : -segment.lead_ns;
    if (last.lead_ns < 0) {
        last.rank = segment.rank;
        last.lead_ns = -last.lead_ns;
    }
}

std::int64_t Path::length_ns() const {
    std::int64_t length = 0;
    for (const auto& [culprit, time_ns] : times_) {
        length += time_ns;
    }
    return length;
}

}  // namespace mpitap::waits
