#include "core/analysis/regions/misuse.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <tuple>

namespace mpitap::regions {
namespace {

using index::Misuse;
using index::MisuseEntry;

std::string describe(const Job& job, const MisuseEntry& first) {
    const std::string& name = job.names[first.name];
    const std::string where = first.times == 1 ? fmt::format("on rank {}", first.rank)
                                               : fmt::format("on rank {}, the first of {} cases",
                                                             first.rank, first.times);
    switch (first.misuse) {
        case Misuse::stray_end:
            return fmt::format("Region '{}' ended without a begin ({}). Such an end is ignored.",
                               name, where);
        case Misuse::misnamed_end:
            return fmt::format(
                "Region '{}' was ended by the name '{}' ({}). That counts as its end.", name,
                job.names[first.other_name], where);
        case Misuse::missing_end:
            return fmt::format(
                "Region '{}' was still open when the region around it ended ({}). It counts until "
                "then.",
                name, where);
        case Misuse::left_open:
            return fmt::format(
                "Region '{}' was still open when the trace ended ({}). It counts until its rank's "
                "last sign of life.",
                name, where);
        default:
            return fmt::format(
                "Region '{}' is past the limits of {} levels and {} paths ({}). It counts as part "
                "of the region around it.",
                name, index::deepest_region, index::most_regions, where);
    }
}

}  // namespace

bool has_annotations(const index::Trace& trace) {
    const std::vector<std::string>& names = trace.job().names;
    return trace.outline().regions.size() > 1 ||
           std::any_of(names.begin(), names.end(),
                       [](const std::string& name) { return name != lost_name_text; });
}

void IgnoredValues::First::add(const timeline::Step& step, Window window) {
    if (window.overlaps({step.call.start, step.call.start})) {
        merge({step.call.start, step.event.rank, step.event.thread, step.event->tag});
    }
}

void IgnoredValues::First::merge(const First& other) {
    if (std::tie(other.time_ns, other.rank, other.thread) < std::tie(time_ns, rank, thread)) {
        *this = other;
    }
}

void IgnoredValues::merge(const IgnoredValues& other) {
    outside_regions_.merge(other.outside_regions_);
    not_finite_.merge(other.not_finite_);
}

std::vector<std::string> IgnoredValues::notices(const index::Trace& trace,
                                                const timeline::Scope& scope) const {
    std::map<Misuse, MisuseEntry> firsts;  // with the times of all
    for (const MisuseEntry& entry : trace.outline().misuses) {
        if (!scope.has_rank(entry.rank)) {
            continue;
        }
        const auto [place, is_new] = firsts.try_emplace(entry.misuse, entry);
        MisuseEntry& first = place->second;
        const std::int64_t times = entry.times + (is_new ? 0 : first.times);
        if (std::tie(entry.first_ns, entry.rank) < std::tie(first.first_ns, first.rank)) {
            first = entry;
        }
        first.times = times;
    }
    const Job& job = trace.job();
    std::vector<std::string> sentences;
    sentences.reserve(firsts.size());
    for (const auto& [misuse, first] : firsts) {
        sentences.push_back(describe(job, first));
    }
    if (outside_regions_.name >= 0) {
        sentences.push_back(fmt::format(
            "Counters and parameters outside any region are ignored; the first is '{}'.",
            job.names[outside_regions_.name]));
    }
    if (not_finite_.name >= 0) {
        sentences.push_back(
            fmt::format("Values that are not finite are ignored; the first is one of '{}'.",
                        job.names[not_finite_.name]));
    }
    return sentences;
}

}  // namespace mpitap::regions
