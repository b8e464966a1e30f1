#include "core/timeline/scope.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "core/support/error.hpp"
#include "core/support/text.hpp"

namespace mpitap::timeline {
namespace {

bool ends_with_names(const std::string& path, const std::string& names) {
    return path == names || path.ends_with("/" + names);
}

struct RegionPattern {
    std::string wanted;
    bool exact = true;

    [[nodiscard]] std::string comparable(const std::string& text) const {
        return exact ? text : normalized(text);
    }

    /// Whether the job has names that could be, or end, the wanted path.
    [[nodiscard]] bool can_match(const Job& job) const {
        // Whether the text up to each place could be the end of a path.
        std::vector<bool> fits(wanted.size() + 1);
        for (std::size_t end = 0; end <= wanted.size(); ++end) {
            const std::string head = wanted.substr(0, end);
            const auto is_last_name = [&](const std::string& given) {
                const std::string name = comparable(given);
                return ends_with_names(name, head) ||
                       (head.ends_with("/" + name) && fits[end - name.size() - 1]);
            };
            fits[end] = (end == wanted.size() || wanted[end] == '/') &&
                        std::any_of(job.names.begin(), job.names.end(), is_last_name);
        }
        return fits.back();
    }
};

RegionPattern pattern_for(const Job& job, const std::string& region) {
    if (RegionPattern exact{region}; exact.can_match(job)) {
        return exact;
    }
    RegionPattern loose{normalized(region), false};
    loose.wanted.erase(loose.wanted.find_last_not_of('/') + 1);
    loose.wanted.erase(0, loose.wanted.find_first_not_of('/'));
    if (!loose.can_match(job)) {
        throw Error(
            ErrorKind::usage,
            fmt::format("it has no region '{}'; 'mpitap regions' lists those it has", region));
    }
    return loose;
}

}  // namespace

Scope::Scope(const index::Trace& trace, const Selection& selection)
    : window_(selection.window),
      is_narrowed_(selection.ranks || selection.region || window_.from_ns > 0 ||
                   window_.to_ns != never),
      ranks_(trace.job().ranks.size(), selection.ranks ? 0 : 1),
      regions_(trace.outline().regions.size(), selection.region ? 0 : 1) {
    for (std::int32_t rank = 0; selection.ranks && rank < std::ssize(ranks_); ++rank) {
        ranks_[rank] = selection.has_rank(rank) ? 1 : 0;
    }
    if (selection.region) {
        const RegionPattern pattern = pattern_for(trace.job(), *selection.region);
        for (std::size_t region = 1; region < regions_.size(); ++region) {
            const bool is_inside =
                has_region(trace.outline().regions[region].parent) ||
                ends_with_names(pattern.comparable(trace.region_path(region)), pattern.wanted);
            regions_[region] = is_inside ? 1 : 0;
        }
    }
}

std::vector<std::uint32_t> site_groups(const Job& job, std::size_t frames) {
    std::map<std::string_view, std::uint32_t> first_at;
    std::vector<std::uint32_t> groups;
    groups.reserve(job.sites.size());
    for (std::uint32_t index = 0; index < job.sites.size(); ++index) {
        first_at.try_emplace(job.sites[index].location, index);
        std::uint32_t site = index;
        for (std::size_t frame = 0; frame < frames && job.sites[site].caller != no_site; ++frame) {
            site = job.sites[site].caller;
        }
        groups.push_back(first_at.at(job.sites[site].location));  // a caller has a smaller index
    }
    return groups;
}

void group_by_caller(index::Trace& trace, std::size_t frames) {
    const std::vector<Site>& sites = trace.job().sites;
    if (std::all_of(sites.begin(), sites.end(),
                    [](const Site& site) { return site.caller == no_site; })) {
        throw Error(ErrorKind::usage,
                    fmt::format("it has no callers; record them with 'mpitap run --callers {}'",
                                frames + 1));
    }
    trace.rename_sites(site_groups(trace.job(), frames));
}

}  // namespace mpitap::timeline
