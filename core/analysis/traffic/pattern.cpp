#include "core/analysis/traffic/pattern.hpp"

#include <algorithm>
#include <map>

#include "core/analysis/by_rank.hpp"
#include "core/analysis/traffic/routes.hpp"
#include "core/support/sorting.hpp"
#include "core/timeline/duration.hpp"
#include "core/timeline/per_thread.hpp"

namespace mpitap::traffic {
namespace {

/// The routes that one thread keeps, so that a wide job's fit in memory.
std::size_t route_capacity(const Job& job) {
    return std::clamp<std::size_t>((1U << 20) / std::max<std::size_t>(job.ranks.size(), 1), 112,
                                   4096);
}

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

class PatternFinder {
public:
    PatternFinder(const Job& job, Window window)
        : job_(job), window_(window), capacity_(route_capacity(job)), threads_(job.ranks.size()) {
        pattern_.loops.resize(job.ranks.size());
        pattern_.sites.resize(job.sites.size());
    }

    void feed(const Event& event) {
        const Record& head = *event.head;
        const CallInfo& call = info(head.call);
        if (!call.is_mpi() || head.is(flags::nested)) {
            return;
        }
        Routes& routes = threads_(event.rank, event.thread);
        routes.add_call(head, timeline::known_end(head, job_),
                        head.is(flags::folded) ? head.inside() : 0);
        const bool selected = window_.overlaps(head) && !head.is(flags::outside_region);
        if (selected && !call.is_persistent() && head.failure == Failure::none) {
            add_posting(routes, head, head.start);
        }
        bool completes =
            (call.is_point_to_point() || call.is_collective()) && head.request == no_request;
        for (const Record& part : event.parts()) {
            completes = completes || part.part == Part::completed;
            if (part.part == Part::started && selected) {
                add_posting(routes, part, head.start);
            } else if (part.part == Part::partner_out && call.creates_from_parent() &&
                       part.peer >= 0) {
                neighbours_[{event.rank, part.comm}].push_back(part.peer);
            }
        }
        if (completes) {
            routes.add_completion();
        }
    }

    Pattern finish() {
        for (std::int32_t rank = 0; rank < std::ssize(job_.ranks); ++rank) {
            add_rank(rank);
        }
        pattern_.grid = find_grid(edges_);
        pattern_.hub = pattern_.grid ? std::nullopt : find_hub(edges_);
        if (pattern_.hub || !goes_both_ways()) {
            return {{},
                    {},
                    pattern_.hub,
                    std::vector<Loop>(job_.ranks.size()),
                    std::move(pattern_.sites)};
        }
        pattern_.exchanges = grouped_by_frequency(sites_);
        return std::move(pattern_);
    }

private:
    void add_posting(Routes& routes, const Record& posting, std::int64_t time_ns) {
        SiteUse& use = pattern_.sites[posting.site];
        use = {std::min(use.first_ns, time_ns), time_ns};
        const CallInfo& call = info(posting.call);
        if ((call.kind == Kind::send || call.kind == Kind::send_receive) && posting.peer >= 0) {
            routes.add_send(posting, posting.peer, time_ns, capacity_);
        } else if (call.is_neighborhood() && posting.comm != no_comm) {
            routes.add_send(posting, static_cast<std::int32_t>(posting.comm), time_ns, capacity_);
        }
    }

    std::vector<std::int32_t> partners_of(std::int32_t rank, const RegularSite& site) {
        if (!info(site.marker.call).is_neighborhood()) {
            return site.partners;
        }
        std::vector<std::int32_t> partners;
        for (const std::int32_t comm : site.partners) {
            const std::vector<std::int32_t>& more = neighbours_[{rank, comm}];
            partners.insert(partners.end(), more.begin(), more.end());
        }
        return partners;
    }

    /// A rank's loop is that of its most frequent exchange, on whichever thread.
    void add_rank(std::int32_t rank) {
        Loop& loop = pattern_.loops[rank];
        std::vector<RegularSite> regular;
        threads_.each_of(rank, [&](std::uint32_t thread, Routes& routes) {
            const std::vector<RegularSite> sites = routes.regular_sites();
            for (const RegularSite& site : sites) {
                const Route& marker = site.marker;
                if (site.exchanges > loop.steps) {
                    const std::int64_t sends =
                        (marker.messages + site.exchanges / 2) / site.exchanges;
                    loop = {site.exchanges, thread,          marker.site,   marker.partner,
                            sends,          marker.first_ns, marker.last_ns};
                }
            }
            regular = loop.thread == thread ? sites : regular;
            routes = {};
        });
        add_sites(rank, regular);
    }

    void add_sites(std::int32_t rank, const std::vector<RegularSite>& regular) {
        std::map<std::int64_t, std::vector<std::int32_t>> partners_by_times;
        for (const RegularSite& site : regular) {
            std::vector<std::int32_t>& partners = partners_by_times[site.exchanges];
            for (const std::int32_t partner : partners_of(rank, site)) {
                if (std::find(partners.begin(), partners.end(), partner) == partners.end()) {
                    partners.push_back(partner);
                }
                if (2 * site.exchanges >= pattern_.loops[rank].steps) {
                    edges_.emplace_back(rank, partner);
                }
            }
        }
        for (const RegularSite& site : regular) {
            SiteOfJob& of_job = sites_[site.marker.site];
            const Exchange& sum = of_job.exchange;
            of_job.ranks.push_back(rank);
            of_job.times.push_back(site.exchanges);
            of_job.exchange = {.site = site.marker.site,
                               .call = site.marker.call,

                               .partners = std::max<std::int64_t>(
                                   sum.partners, std::ssize(partners_by_times[site.exchanges])),
                               .messages = sum.messages + site.messages,
                               .bytes = sum.bytes + site.bytes};
        }
    }

    /// Ranks that only send to ranks that only receive are a stream, not an exchange.
    [[nodiscard]] bool goes_both_ways() const {
        return edges_.empty() || std::any_of(edges_.begin(), edges_.end(), [&](const Edge& edge) {
                   const RankInfo& target = job_.ranks[edge.second];
                   return pattern_.loops[edge.second].steps > 0 || !target.present ||
                          !target.selected;
               });
    }

    const Job& job_;
    Window window_;
    std::size_t capacity_;
    timeline::PerThread<Routes> threads_;
    std::map<std::pair<std::int32_t, std::uint32_t>, std::vector<std::int32_t>> neighbours_;
    std::map<std::uint32_t, SiteOfJob> sites_;
    std::vector<Edge> edges_;
    Pattern pattern_;
};

}  // namespace

std::int64_t median_of(std::vector<std::int64_t> values) {
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::nth_element(values.begin(), middle, values.end());
    return *middle;
}

Pattern find_pattern(const Trace& trace, const Selection& selection) {
    PatternFinder finder(trace.job(), selection.window);
    analysis::read_by_rank(trace, {0, selection.window.to_ns}, [&](std::span<const Event> events) {
        for (const Event& event : events) {
            finder.feed(event);
        }
    });
    return finder.finish();
}

}  // namespace mpitap::traffic
