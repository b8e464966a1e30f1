#include "core/analysis/traffic/traffic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "core/support/units.hpp"
#include "core/tables/findings.hpp"
#include "core/tables/statistics.hpp"

namespace mpitap::traffic {
namespace {

constexpr std::array<const char*, step_part::count> part_keys{
    "update", "compute", "wait", "remainder", "reductions", "other_mpi"};
constexpr std::array<const char*, step_part::count> part_titles{
    "Update", "Compute", "Wait", "Remainder", "Reductions", "Other MPI"};

std::int64_t time_of(const RankSteps& rank) {
    return std::accumulate(rank.parts_ns.begin(), rank.parts_ns.end(), std::int64_t{0});
}

/// The ranks that have steps, or else all of them.
struct Steps {
    std::vector<RankSteps> ranks;
    std::optional<std::int64_t> count;  // of the median rank
    std::int64_t of_all_ranks = 0;
    std::int64_t time_ns = 0;  // likewise
    ReductionSite reductions;  // likewise

    explicit Steps(std::vector<RankSteps> all) : ranks(std::move(all)) {
        const auto has_none = [](const RankSteps& rank) { return rank.steps == 0; };
        if (!std::all_of(ranks.begin(), ranks.end(), has_none)) {
            std::erase_if(ranks, has_none);
        }
        std::vector<std::int64_t> counts;
        for (const RankSteps& rank : ranks) {
            counts.push_back(rank.steps);
            of_all_ranks += rank.steps;
            time_ns += time_of(rank);
            for (const ReductionSite& site : rank.reductions) {
                reductions.calls += site.calls;
                reductions.time_ns += site.time_ns;
            }
        }
        if (of_all_ranks > 0) {
            count = median_of(std::move(counts));
        }
    }

    [[nodiscard]] Cell ns_per_step(std::int64_t sum_ns) const {
        return count ? Cell(rounded(static_cast<Spread::Number>(sum_ns) / of_all_ranks)) : Cell();
    }
};

std::string shape_of(const ProcessGrid& grid) {
    return fmt::to_string(fmt::join(grid.sizes, " x "));
}

std::string describe(const ProcessGrid& grid) {
    if (grid.sizes.size() == 1) {
        const char* form = grid.sizes[0] == 2 ? "between"
                           : grid.periodic[0] ? "on a ring of"
                                              : "on a line of";
        return fmt::format("{} {} ranks", form, grid.sizes[0]);
    }
    const auto periodic = std::count(grid.periodic.begin(), grid.periodic.end(), true);
    const bool all_that_show = periodic == std::count_if(grid.sizes.begin(), grid.sizes.end(),
                                                         [](auto size) { return size > 2; });
    return fmt::format("on a {}{} grid{}",
                       periodic == 0   ? ""
                       : all_that_show ? "periodic "
                                       : "partly periodic ",
                       shape_of(grid), grid.corners ? ", with corners" : "");
}

/// Its name in machine formats, and its description.
std::pair<std::string, std::string> describe(const Pattern& pattern) {
    if (pattern.hub) {
        return {"master_workers", fmt::format("master and workers, around rank {}", *pattern.hub)};
    }
    if (pattern.exchanges.empty()) {
        return {"none",
                "no exchange with fixed partners recurs, so there are no time steps to show"};
    }
    return {"halo", "halo exchange " + (pattern.grid ? describe(*pattern.grid)
                                                     : "with partners that form no grid")};
}

std::int64_t not_matched(const matching::MatchCounts::Tally& tally) {
    return static_cast<std::int64_t>(tally.unmatched + tally.unrecorded + tally.ambiguous +
                                     tally.overflow);
}

std::string describe(const Messages& messages, const matching::MatchCounts& counts) {
    const Volume total = messages.total();
    const std::int64_t sends = not_matched(counts.sends);
    const std::int64_t receives = not_matched(counts.receives);
    if (total.messages + receives == 0 && counts.receives.matched == 0) {
        return "no point-to-point message was recorded here";
    }
    return fmt::format("{} with {}, over {} of ranks; {}", readable_count(total.messages),
                       readable_bytes(static_cast<double>(total.bytes)),
                       counted(static_cast<std::int64_t>(messages.pair_count()), "ordered pair"),
                       sends + receives == 0
                           ? "all matched"
                           : fmt::format("{} and {} not matched", counted(sends, "send"),
                                         counted(receives, "receive")));
}

Cell describe_steps(const Steps& steps) {
    if (!steps.count) {
        return {};
    }
    const auto per_step = [&](std::int64_t sum) {
        return static_cast<double>(sum) / static_cast<double>(steps.of_all_ranks);
    };
    const std::string reductions =
        steps.reductions.calls == 0
            ? "no global reductions"
            : fmt::format("{} global reductions a step, which take {} of it",
                          readable_number(per_step(steps.reductions.calls)),
                          readable_percent(per_step(steps.reductions.time_ns) /
                                           std::max(per_step(steps.time_ns), 1.0)));
    return fmt::format("{} of {} each, with {}", readable_count(*steps.count),
                       readable_duration(per_step(steps.time_ns)), reductions);
}

Table overview_table(const Pattern& pattern, const Steps& steps, const Messages& messages,
                     const matching::MatchCounts& counts) {
    const auto [name, description] = describe(pattern);
    return {.key = "pattern",
            .title = "",
            .columns = {{"about_messages", "Messages"},
                        {"about_pattern", "Pattern"},
                        {"about_steps", "Steps"},
                        {"messages", "", Unit::count},
                        {"bytes", "", Unit::bytes},
                        {"unmatched_sends", "", Unit::count},
                        {"unmatched_receives", "", Unit::count},
                        {"pattern", ""},
                        {"grid", ""},
                        {"steps", "", Unit::count},
                        {"step_ns", "", Unit::nanoseconds},
                        {"reductions_per_step", ""},
                        {"reductions_per_step_ns", "", Unit::nanoseconds}},
            .rows = {{describe(messages, counts), description, describe_steps(steps),
                      messages.total().messages, messages.total().bytes, not_matched(counts.sends),
                      not_matched(counts.receives), name,
                      pattern.grid ? Cell(shape_of(*pattern.grid)) : Cell(),
                      steps.count ? Cell(*steps.count) : Cell(), steps.ns_per_step(steps.time_ns),
                      ratio(steps.reductions.calls, steps.of_all_ranks),
                      steps.ns_per_step(steps.reductions.time_ns)}},
            .layout = Layout::fields};
}

Table exchanges_table(const Job& job, const Pattern& pattern) {
    Table table{.key = "exchanges",
                .title = "Exchanges, and what a rank sends each time",
                .columns = {{"site", "Site"},
                            {"call", "Call"},
                            {"sites", "Sites", Unit::count},
                            {"ranks", "", Unit::count},
                            {"times", "Times", Unit::count},
                            {"partners", "Partners", Unit::count},
                            {"messages_each", "Sends"},
                            {"bytes_each", "Bytes", Unit::bytes},
                            {"messages", "", Unit::count},
                            {"bytes", "", Unit::bytes}},
                .screen_rows = 2};
    for (const Exchange& exchange : pattern.exchanges) {
        const Spread::Number all = static_cast<Spread::Number>(exchange.ranks) * exchange.times;
        table.rows.push_back({text_cell(job.sites[exchange.site].location),
                              std::string(info(exchange.call).name), exchange.sites, exchange.ranks,
                              exchange.times, exchange.partners, mean_count(exchange.messages, all),
                              rounded(exchange.bytes / all), exchange.messages, exchange.bytes});
    }
    return table;
}

Table steps_table(const Steps& steps) {
    constexpr std::size_t screen_rows = 3;
    const bool all_fit = steps.ranks.size() <= screen_rows + 1;
    Table table{.key = "steps",
                .title = all_fit ? "The parts of a step"
                                 : "The parts of a step, on the ranks that wait longest",
                .columns = {{"rank", "Rank"},
                            {"steps", "Steps", Unit::count},
                            {"step_ns", "Step", Unit::nanoseconds}},
                .screen_rows = screen_rows};
    for (std::size_t part = 0; part < step_part::count; ++part) {
        table.columns.push_back({part_keys[part] + std::string("_ns"), "", Unit::nanoseconds});
        table.columns.push_back(
            {part_keys[part] + std::string("_share"), part_titles[part], Unit::fraction});
    }
    std::vector<RankSteps> ranks = steps.count ? steps.ranks : std::vector<RankSteps>();
    if (!all_fit) {
        std::stable_sort(ranks.begin(), ranks.end(), [](const RankSteps& a, const RankSteps& b) {
            return a.parts_ns[step_part::wait] > b.parts_ns[step_part::wait];
        });
    }
    for (const RankSteps& rank : ranks) {
        table.rows.push_back({std::int64_t{rank.rank}, rank.steps, time_of(rank) / rank.steps});
        for (const std::int64_t part_ns : rank.parts_ns) {
            table.rows.back().insert(table.rows.back().end(),
                                     {part_ns, ratio(part_ns, time_of(rank))});
        }
    }
    return table;
}

Table reductions_table(const Job& job, const Steps& steps) {
    std::map<std::pair<std::string_view, Call>, ReductionSite> by_site;
    for (const RankSteps& rank : steps.ranks) {
        for (const ReductionSite& site : rank.reductions) {
            ReductionSite& sum = by_site[{job.sites[site.site].location, site.call}];
            sum = {site.site, site.call, sum.calls + site.calls, sum.bytes + site.bytes,
                   sum.time_ns + site.time_ns};
        }
    }
    std::vector<ReductionSite> sites;
    sites.reserve(by_site.size());
    for (const auto& [key, sum] : by_site) {
        sites.push_back(sum);
    }
    std::stable_sort(sites.begin(), sites.end(),
                     [](const auto& a, const auto& b) { return a.time_ns > b.time_ns; });
    Table table{.key = "reductions",
                .title = steps.count ? "Global reductions within the steps, for the mean rank"
                                     : "Global reductions, for the mean rank",
                .columns = {{"site", "Site"},
                            {"call", "Call"},
                            {"calls", "Calls", Unit::count},
                            {"per_step", steps.count ? "A step" : ""},
                            {"bytes_each", "Size", Unit::bytes},
                            {"time_ns", "Time", Unit::nanoseconds}},
                .screen_rows = 2};
    const auto ranks = static_cast<Spread::Number>(steps.ranks.size());
    for (const ReductionSite& site : sites) {
        table.rows.push_back({text_cell(job.sites[site.site].location),
                              std::string(info(site.call).name), mean_count(site.calls, ranks),
                              ratio(site.calls, steps.of_all_ranks),
                              site.calls > 0 ? Cell(site.bytes / site.calls) : Cell(),
                              rounded(site.time_ns / ranks)});
    }
    return table;
}

}  // namespace

Traffic::Traffic(const Trace& trace, const Selection& selection)
    : job_(trace.job()),
      pattern_(find_pattern(trace, selection)),
      steps_(job_, selection, pattern_),
      messages_(job_) {}

Result Traffic::result() const {
    const Steps steps(steps_.ranks());
    Result result{
        {overview_table(pattern_, steps, messages_, counts_), exchanges_table(job_, pattern_),
         steps_table(steps), reductions_table(job_, steps)},
        counts_.notices()};
    result.tables.push_back(messages_.matrix_table());  // too large to copy
    result.tables.insert(result.tables.end(), {messages_.sizes_table(), messages_.fit_table(),
                                               messages_.unmatched_table()});
    for (std::string& notice : messages_.notices()) {
        result.notices.push_back(std::move(notice));
    }
    return result;
}

Result traffic_of(const Trace& trace, const Selection& selection) {
    Traffic traffic(trace, selection);
    analysis::analyse(trace, selection, traffic);
    return traffic.result();
}

}  // namespace mpitap::traffic
