#include "core/analysis/traffic/pattern.hpp"

#include <algorithm>
#include <map>

#include "core/support/sorting.hpp"

namespace mpitap::traffic {
namespace {

/// One site, on the ranks where it is regular.
struct SiteOfJob {
    Exchange exchange;
    std::vector<std::int32_t> ranks;
    std::vector<std::int64_t> times;  // of each
};

Exchange joined(const std::vector<const SiteOfJob*>& sites) {
    Exchange sum;
    std::int64_t most_bytes = -1;
    std::vector<std::int32_t> ranks;
    for (const SiteOfJob* site : sites) {
        const Exchange& one = site->exchange;
        if (one.bytes > most_bytes) {
            most_bytes = one.bytes;
            sum.site = one.site;
            sum.call = one.call;
        }
        sum.partners = std::max(sum.partners, one.partners);
        sum.messages += one.messages;
        sum.bytes += one.bytes;
        ranks.insert(ranks.end(), site->ranks.begin(), site->ranks.end());
    }
    sort_and_unique(ranks);
    sum.ranks = std::ssize(ranks);
    sum.sites = std::ssize(sites);
    return sum;
}

std::vector<Exchange> grouped_by_frequency(const std::map<std::uint32_t, SiteOfJob>& sites) {
    std::map<std::int64_t, std::vector<const SiteOfJob*>, std::greater<>> by_times;
    for (const auto& [index, site] : sites) {
        by_times[median_of(site.times)].push_back(&site);
    }
    std::vector<Exchange> groups;
    for (const auto& [times, group] : by_times) {
        groups.push_back(joined(group));
        groups.back().times = times;
    }
    return groups;
}

void add_sites(std::int32_t rank, const RankSurvey& survey,
               std::map<std::uint32_t, SiteOfJob>& sites, std::vector<Edge>& edges) {
    std::map<std::int64_t, std::vector<std::int32_t>> partners_by_times;
    for (const RegularSite& site : survey.sites) {
        std::vector<std::int32_t>& partners = partners_by_times[site.exchanges];
        partners.insert(partners.end(), site.partners.begin(), site.partners.end());
        sort_and_unique(partners);
        if (2 * site.exchanges >= survey.loop.steps) {
            for (const std::int32_t partner : site.partners) {
                edges.emplace_back(rank, partner);
            }
        }
    }
    for (const RegularSite& site : survey.sites) {
        SiteOfJob& of_job = sites[site.marker.site];
        of_job.ranks.push_back(rank);
        of_job.times.push_back(site.exchanges);
        Exchange& sum = of_job.exchange;
        sum.site = site.marker.site;
        sum.call = site.marker.call;
        sum.partners = std::max(sum.partners, std::ssize(partners_by_times[site.exchanges]));
        sum.messages += site.messages;
        sum.bytes += site.bytes;
    }
}

}  // namespace

std::int64_t median_of(std::vector<std::int64_t> values) {
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

Pattern find_pattern(const Job& job, std::span<const RankSurvey> ranks) {
    std::map<std::uint32_t, SiteOfJob> sites;
    std::vector<Edge> edges;
    for (std::int32_t rank = 0; rank < std::ssize(ranks); ++rank) {
        add_sites(rank, ranks[rank], sites, edges);
    }
    // Ranks that only send to ranks that only receive are a stream, not an exchange.
    const bool goes_both_ways =
        edges.empty() || std::any_of(edges.begin(), edges.end(), [&](const Edge& edge) {
            const RankInfo& target = job.ranks[edge.second];
            return ranks[edge.second].loop.steps > 0 || !target.present || !target.selected;
        });
    std::optional<ProcessGrid> grid = find_grid(edges);
    const std::optional<std::int32_t> hub = grid ? std::nullopt : find_hub(edges);
    if (hub || !goes_both_ways) {
        return {{}, {}, hub};
    }
    return {grouped_by_frequency(sites), std::move(grid), {}};
}

}  // namespace mpitap::traffic
