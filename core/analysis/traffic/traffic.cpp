#include "core/analysis/traffic/traffic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "core/analysis/traffic/topology.hpp"
#include "core/support/sorting.hpp"
#include "core/support/units.hpp"
#include "core/tables/columns.hpp"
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

std::int64_t not_matched(const analysis::MatchCounts::ByReason& counts) {
    return std::accumulate(counts.begin(), counts.end(), std::int64_t{0});
}

std::string describe(const Messages& messages, const analysis::MatchCounts& counts) {
    const Volume total = messages.total();
    const std::int64_t sends = not_matched(counts.sends);
    const std::int64_t receives = not_matched(counts.receives);
    if (total.messages + messages.receives() == 0) {
        return "no point-to-point message was recorded here";
    }
    return fmt::format("{} with {}, over {} of ranks; {}", readable_count(total.messages),
                       readable_bytes(static_cast<double>(total.bytes)),
                       counted(messages.pair_count(), "ordered pair"),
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
                     const analysis::MatchCounts& counts) {
    const auto [name, description] = describe(pattern);
    Fields fields;
    fields.plain("about_messages", "Messages", describe(messages, counts));
    fields.plain("about_pattern", "Pattern", description);
    fields.plain("about_steps", "Steps", describe_steps(steps));
    fields.count("messages", "", messages.total().messages);
    fields.bytes("bytes", "", messages.total().bytes);
    fields.count("unmatched_sends", "", not_matched(counts.sends));
    fields.count("unmatched_receives", "", not_matched(counts.receives));
    fields.plain("pattern", "", name);
    fields.plain("grid", "", pattern.grid ? Cell(shape_of(*pattern.grid)) : Cell());
    fields.count("steps", "", steps.count);
    fields.duration("step_ns", "", steps.ns_per_step(steps.time_ns));
    fields.plain("reductions_per_step", "", ratio(steps.reductions.calls, steps.of_all_ranks));
    fields.duration("reductions_per_step_ns", "", steps.ns_per_step(steps.reductions.time_ns));
    return fields.table("pattern");
}

Table exchanges_table(const Job& job, const Pattern& pattern) {
    const auto all = [](auto& row) { return static_cast<Spread::Number>(row.ranks) * row.times; };
    Columns<Exchange> columns;
    columns.plain("site", "Site", [&](auto& row) { return site_cell(job, row.site); });
    columns.plain("call", "Call", &Exchange::call);
    columns.count("sites", "Sites", &Exchange::sites);
    columns.count("ranks", "", &Exchange::ranks);
    columns.count("times", "Times", &Exchange::times);
    columns.count("partners", "Partners", &Exchange::partners);
    columns.plain("messages_each", "Sends",
                  [&](auto& row) { return mean_count(row.messages, all(row)); });
    columns.bytes("bytes_each", "Bytes", [&](auto& row) { return row.bytes / all(row); });
    columns.count("messages", "", &Exchange::messages);
    columns.bytes("bytes", "", &Exchange::bytes);
    return columns.table(pattern.exchanges, {.key = "exchanges",
                                             .title = "Exchanges, and what a rank sends each time",
                                             .screen_rows = 2});
}

Table steps_table(const Steps& steps) {
    constexpr std::size_t screen_rows = 3;
    const bool all_fit = steps.ranks.size() <= screen_rows + 1;
    std::vector<RankSteps> ranks = steps.count ? steps.ranks : std::vector<RankSteps>();
    if (!all_fit) {
        sort_largest_first(ranks, [](auto& row) { return row.parts_ns[step_part::wait]; });
    }
    Columns<RankSteps> columns;
    columns.plain("rank", "Rank", &RankSteps::rank);
    columns.count("steps", "Steps", &RankSteps::steps);
    columns.duration("step_ns", "Step", [](auto& row) { return time_of(row) / row.steps; });
    for (std::size_t part = 0; part < step_part::count; ++part) {
        const std::string key = part_keys[part];
        columns.duration(key + "_ns", "", [=](auto& row) { return row.parts_ns[part]; });
        columns.fraction(key + "_share", part_titles[part],
                         [=](auto& row) { return ratio(row.parts_ns[part], time_of(row)); });
    }
    return columns.table(ranks,
                         {.key = "steps",
                          .title = all_fit ? "The parts of a step"
                                           : "The parts of a step, on the ranks that wait longest",
                          .screen_rows = screen_rows});
}

Table reductions_table(const Job& job, const Steps& steps) {
    std::map<std::pair<std::string_view, Call>, ReductionSite> by_site;
    for (const RankSteps& rank : steps.ranks) {
        for (const ReductionSite& site : rank.reductions) {
            ReductionSite& sum = by_site[{job.sites[site.site].location, site.call}];
            sum.site = site.site;
            sum.call = site.call;
            sum.calls += site.calls;
            sum.bytes += site.bytes;
            sum.time_ns += site.time_ns;
        }
    }
    std::vector<ReductionSite> sites = values_of(by_site);
    sort_largest_first(sites, &ReductionSite::time_ns);
    const auto ranks = static_cast<Spread::Number>(steps.ranks.size());
    Columns<ReductionSite> columns;
    columns.plain("site", "Site", [&](auto& row) { return site_cell(job, row.site); });
    columns.plain("call", "Call", &ReductionSite::call);
    columns.count("calls", "Calls", [&](auto& row) { return mean_count(row.calls, ranks); });
    columns.plain("per_step", steps.count ? "A step" : "",
                  [&](auto& row) { return ratio(row.calls, steps.of_all_ranks); });
    columns.bytes("bytes_each", "Size",
                  [](auto& row) { return row.calls > 0 ? Cell(row.bytes / row.calls) : Cell(); });
    columns.duration("time_ns", "Time", [&](auto& row) { return row.time_ns / ranks; });
    return columns.table(
        sites, {.key = "reductions",
                .title = steps.count ? "Global reductions within the steps, for the mean rank"
                                     : "Global reductions, for the mean rank",
                .screen_rows = 2});
}

}  // namespace

Traffic::Traffic(const index::Trace& trace, const timeline::Scope& scope) : job_(trace.job()) {
    Survey survey = survey_of(trace, scope);
    without_neighbours_ = name_neighbours(trace, scope, survey.ranks);
    pattern_ = find_pattern(job_, survey.ranks);
    steps_ = steps_of(trace, scope, survey, pattern_);
    messages_ = std::move(survey.messages);
    counts_ = survey.counts;
}

Result Traffic::result() const {
    const Steps steps(steps_);
    Result result{
        {overview_table(pattern_, steps, messages_, counts_), exchanges_table(job_, pattern_),
         steps_table(steps), reductions_table(job_, steps)},
        counts_.notices()};
    result.tables.push_back(messages_.matrix_table());  // too large to copy
    result.tables.insert(result.tables.end(), {messages_.sizes_table(), messages_.fit_table(),
                                               messages_.unmatched_table(job_)});
    for (std::string& notice : messages_.notices()) {
        result.notices.push_back(std::move(notice));
    }
    if (without_neighbours_ > 0) {
        result.notices.push_back(fmt::format(
            "The creation of a topology was not found on {}, so the pattern lacks its neighbours; "
            "an earlier --from may show them.",
            counted(without_neighbours_, "rank")));
    }
    return result;
}

Result traffic_of(const index::Trace& trace, const Selection& selection) {
    const timeline::Scope scope(trace, selection);
    const Traffic traffic(trace, scope);
    return trace.workers().leads() ? traffic.result() : Result();
}

}  // namespace mpitap::traffic
