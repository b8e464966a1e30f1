#include "core/analysis/overlap/report.hpp"

#include <fmt/core.h>

#include <map>

#include "core/support/sorting.hpp"
#include "core/support/units.hpp"
#include "core/tables/columns.hpp"
#include "core/tables/findings.hpp"

namespace mpitap::overlap {
namespace {

constexpr std::size_t screen_rows = 7;

std::string duration(std::int64_t time_ns) {
    return readable_duration(static_cast<double>(time_ns));
}

std::string_view progress_advice(const PostingSite& site) {
    const Exposure& sums = site.sums;
    if (sums.posting_ns > sums.transfer_ns() / 2) {
        return "The data moves inside the posting itself: post the receive before the send "
               "arrives, "
               "or turn on your MPI's asynchronous progress.";
    }
    return sums.polling_ns > 0
               ? "Polling did not hide it: turn on your MPI's asynchronous progress."
               : "Call MPI_Test during that work, or turn on your MPI's asynchronous progress.";
}

std::string advice_for(const PostingSite& site, const Judgement& judgement) {
    switch (judgement.verdict) {
        case Verdict::no_window:
            return "Move work between the posting and the wait.";
        case Verdict::late_partner:
            return fmt::format("Balance the load: rank {} is late. `mpitap waits` shows why.",
                               *judgement.rank);
        case Verdict::no_progress:
            return std::string(progress_advice(site));
        default:
            return "";
    }
}

/// The sites with one verdict whose requests one call completes: one fix serves them all.
struct Problem {
    const PostingSite* largest = nullptr;
    std::map<std::int32_t, RankExposure> ranks;
};

Finding finding_for(const Job& job, const Outcome& outcome, Verdict verdict,
                    const Problem& problem) {
    std::map<std::int32_t, std::int64_t> savings;
    for (const auto& [rank, exposure] : problem.ranks) {
        savings[rank] = saving_of(verdict, exposure, outcome.outside_ns[rank]);
    }
    const auto [rank, saving_ns] = largest_of(savings);
    const PostingSite& site = *problem.largest;
    const std::string posting = call_at(job, site.call, site.site);
    const std::string& wait = job.sites[site.worst.completion_site].location;
    const std::string at_wait = wait.empty() ? "" : " at " + wait;
    const std::string exposed = duration(problem.ranks.at(rank).transfer_ns);
    return {
        .kind = std::string(name_of(verdict)),
        .sentence = (verdict == Verdict::no_window
                         ? fmt::format("{} hides nothing: the wait{} follows too soon, and the "
                                       "transfers take {} on rank {}. ",
                                       posting, at_wait, exposed, rank)
                         : fmt::format("{} makes no progress during the work before its wait{}: "
                                       "the transfers still take {} inside MPI on rank {}. ",
                                       posting, at_wait, exposed, rank)) +
                    advice_for(site, {verdict, saving_ns, rank}),
        .site = job.sites[site.site].location,
        .saving_ns = saving_ns,
        .command = "overlap",
        .rank = rank,
        .moment_ns = site.worst.moment_ns};
}

struct JudgedSite : Judgement {
    const PostingSite* site = nullptr;
};

Table overlap_table(const Job& job, const std::vector<JudgedSite>& sites) {
    Columns<JudgedSite> columns;
    columns.plain("site", "Site", [&](auto& row) { return site_cell(job, row.site->site); });
    columns.plain("call", "Call", [](auto& row) { return row.site->call; });
    columns.count("requests", "Requests", [](auto& row) { return row.site->requests; });
    columns.duration("window_ns", "Window", [](auto& row) { return row.site->sums.window_ns; });
    columns.duration("exposed_ns", "Exposed",
                     [](auto& row) { return row.site->sums.exposed_ns(); });
    columns.plain("verdict", "Verdict", [](auto& row) { return name_of(row.verdict); });
    columns.plain("rank", "Rank", [](auto& row) { return rank_cell(row.rank.value_or(absent)); });
    columns.duration("saving_ns", "Could save", &JudgedSite::saving_ns);
    columns.plain("advice", "", [](auto& row) { return text_cell(advice_for(*row.site, row)); });
    return columns.table(sites, {.key = "overlap",
                                 .title = "Non-blocking calls, summed over ranks",
                                 .screen_rows = screen_rows,
                                 .when_empty = "No request was both posted and completed here."});
}

Table parts_table(const Job& job, const Outcome& outcome, const std::vector<JudgedSite>& sites) {
    const bool any_unknown = std::any_of(sites.begin(), sites.end(),
                                         [](auto& row) { return row.site->sums.unknown_ns > 0; });
    Columns<Exposure> sums;
    sums.duration("exposed_ns", "", &Exposure::exposed_ns);
    sums.duration("posting_ns", "", &Exposure::posting_ns);
    sums.duration("polling_ns", "", &Exposure::polling_ns);
    sums.duration("completing_ns", "", &Exposure::completing_ns);
    sums.duration("late_ns", "Partner late", &Exposure::late_ns);
    sums.duration("transfer_ns", "Transfer", &Exposure::transfer_ns);
    sums.duration("unknown_ns", any_unknown ? "Either" : "", &Exposure::unknown_ns);
    const auto hidden = [&](auto& row) { return hidden_bounds(*row.site, outcome.fits); };
    Columns<JudgedSite> columns;
    columns.plain("site", "Site", [&](auto& row) { return site_cell(job, row.site->site); });
    columns.plain("call", "", [](auto& row) { return row.site->call; });
    columns.include(sums, [](auto& row) { return row.site->sums; });
    columns.duration("hidden_min_ns", "Hidden, least",
                     [&](auto& row) { return hidden(row).least_ns; });
    columns.duration("hidden_max_ns", "most", [&](auto& row) { return hidden(row).most_ns; });
    columns.bytes("mean_bytes", "Mean size",
                  [](auto& row) { return row.site->bytes / row.site->operations; });
    columns.fraction("coverage", "Coverage", [](auto& row) {
        return ratio(row.site->coverage / full_coverage, row.site->operations);
    });
    return columns.table(sites, {.key = "overlap_parts",
                                 .title = "What was exposed, and what may have been hidden",
                                 .screen_rows = screen_rows});
}

/// One line for each piece of advice that the first sites give.
Table advice_table(const std::vector<JudgedSite>& sites) {
    std::vector<JudgedSite> rows;
    for (const JudgedSite& judged : sites) {
        if (!advice_for(*judged.site, judged).empty() &&
            std::none_of(rows.begin(), rows.end(),
                         [&](auto& row) { return row.verdict == judged.verdict; })) {
            rows.push_back(judged);
        }
    }
    Columns<JudgedSite> columns;
    columns.plain("verdict", "", [](auto& row) { return name_of(row.verdict); });
    columns.plain("advice", "advice", [](auto& row) {
        return fmt::format("{}: {}", name_of(row.verdict), advice_for(*row.site, row));
    });
    return columns.table(rows, {.key = "overlap_advice",
                                .title = "Advice",
                                .layout = Layout::sentences,
                                .screen_rows = 3});
}

}  // namespace

std::vector<Finding> findings_of(const Job& job, const Outcome& outcome) {
    std::map<std::pair<Verdict, std::uint32_t>, Problem> problems;
    for (const PostingSite& site : outcome.sites) {
        const Verdict verdict = judge(site, outcome.outside_ns).verdict;
        if (verdict != Verdict::no_window && verdict != Verdict::no_progress) {
            continue;
        }
        Problem& problem = problems[{verdict, site.worst.completion_site}];
        if (problem.largest == nullptr ||
            site.sums.transfer_ns() > problem.largest->sums.transfer_ns()) {
            problem.largest = &site;
        }
        site.ranks.for_each([&](std::int32_t rank, const RankExposure& exposure) {
            if (exposure.takes_part()) {
                problem.ranks[rank].transfer_ns += exposure.transfer_ns;
                problem.ranks[rank].work_share_ns += exposure.work_share_ns;
            }
        });
    }
    std::vector<std::pair<Finding, const PostingSite*>> found;
    for (const auto& [key, problem] : problems) {
        Finding finding = finding_for(job, outcome, key.first, problem);
        // What calls cost by themselves, no work between them would hide.
        if (!problem.largest->stalls_often() ||
            !is_worth_fixing(finding.saving_ns, outcome.elapsed_ns)) {
            continue;
        }
        // The two ends of the same transfers cannot both be saved.
        const std::uint32_t partner = problem.largest->worst.partner_site;
        const auto other_end = std::find_if(found.begin(), found.end(), [&](const auto& earlier) {
            return earlier.first.kind == finding.kind && earlier.second->site == partner;
        });
        if (other_end == found.end()) {
            found.emplace_back(std::move(finding), problem.largest);
        } else if (finding.saving_ns > other_end->first.saving_ns) {
            *other_end = {std::move(finding), problem.largest};
        }
    }
    std::vector<Finding> findings;
    findings.reserve(found.size());
    for (auto& [finding, site] : found) {
        findings.push_back(std::move(finding));
    }
    sort_findings(findings);
    return findings;
}

Result result_from(const Job& job, const Outcome& outcome) {
    std::vector<JudgedSite> sites;
    sites.reserve(outcome.sites.size());
    for (const PostingSite& site : outcome.sites) {
        sites.push_back({judge(site, outcome.outside_ns), &site});
    }
    sort_largest_first(sites, [](auto& row) { return row.site->sums.exposed_ns(); });
    Result result{
        {overlap_table(job, sites), parts_table(job, outcome, sites), advice_table(sites)},
        outcome.counts.notices()};
    result.tables.push_back(findings_table("overlap_findings", findings_of(job, outcome), ""));
    for (const auto& [count, why] :
         {std::pair{outcome.left_out.unfinished, "the trace does not show completed"},
          {outcome.left_out.freed, "the program freed without waiting"},
          {outcome.left_out.interrupted, "spanned a pause or lost events"}}) {
        if (count > 0) {
            result.notices.push_back(
                fmt::format("left out: {} that {}", counted(count, "request"), why));
        }
    }
    return result;
}

}  // namespace mpitap::overlap
