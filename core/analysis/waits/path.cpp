#include "core/analysis/waits/path.hpp"

#include <algorithm>
#include <map>

namespace mpitap::waits {
namespace {

void append(std::vector<PathSegment>& segments, const PathSegment& segment) {
    if (!segments.empty() && segments.back().rank == segment.rank &&
        segments.back().to_ns == segment.from_ns && !segments.back().mixed && !segment.mixed) {
        segments.back().to_ns = segment.to_ns;
    } else {
        segments.push_back(segment);
    }
}

}  // namespace

Path::Path(Window span, std::size_t ranks) : from_ns_(span.from_ns) {
    // Each bin may have every rank, so a wide job gets fewer.
    const auto bins = std::clamp<std::int64_t>((1U << 21U) / (ranks + 1), 128, 2048);
    bin_ns_ = std::max<std::int64_t>(span.length_ns(), 0) / bins + 1;
}

[[gnu::noinline]] void Path::add_across(std::int32_t rank, Window time) {
    const auto first = static_cast<std::uint32_t>((time.from_ns - from_ns_) / bin_ns_);
    for (std::uint32_t bin = first; from_ns_ + bin * bin_ns_ < time.to_ns; ++bin) {
        bin_ = bin;
        bin_time_ = {from_ns_ + bin * bin_ns_, from_ns_ + (bin + 1) * bin_ns_};
        const Window part = bin_time_.clip(time);
        stays_[{bin, rank}].merge({part, part.length_ns()});
    }
}

std::vector<PathSegment> Path::segments() const {
    struct Bin {
        Stay all;
        std::pair<std::int64_t, std::int32_t> commonest;
        std::vector<PathSegment> parts;  // up to three
    };
    std::map<std::uint32_t, Bin> bins;
    for (const auto& [key, stay] : stays_) {
        const auto rank = key.rank;
        Bin& bin = bins[key.bin];
        bin.all.merge(stay);
        bin.commonest = std::max(bin.commonest, {stay.time_ns, -rank});
        if (bin.parts.size() < 3) {
            bin.parts.push_back({stay.span.from_ns, stay.span.to_ns, rank});
        }
    }
    std::vector<PathSegment> segments;
    for (auto& [number, bin] : bins) {
        std::vector<PathSegment>& parts = bin.parts;
        if (parts.front().from_ns > parts.back().from_ns) {
            std::swap(parts.front(), parts.back());
        }
        if (parts.size() > 2 || (parts.size() == 2 && parts[0].to_ns > parts[1].from_ns)) {
            parts = {{bin.all.span.from_ns, bin.all.span.to_ns, -bin.commonest.second, true}};
        }
        for (const PathSegment& part : parts) {
            append(segments, part);
        }
    }
    return segments;
}

std::int64_t Path::length_ns() const {
    std::int64_t length = 0;
    for (const auto& [culprit, time_ns] : times_) {
        length += time_ns;
    }
    return length;
}

}  // namespace mpitap::waits
