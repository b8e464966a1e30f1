#include "core/analysis/overlap/report.hpp"

#include <fmt/core.h>

#include <map>

#include "core/support/units.hpp"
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
    const std::string& wait = job.sites[site.completion_site].location;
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
        .moment_ns = site.worst_moment_ns};
}

Table overlap_table(const Job& job, const Outcome& outcome) {
    Table table{.key = "overlap",
                .title = "Non-blocking calls, summed over ranks",
                .columns = {{"site", "Site"},
                            {"call", "Call"},
                            {"requests", "Requests", Unit::count},
                            {"window_ns", "Window", Unit::nanoseconds},
                            {"exposed_ns", "Exposed", Unit::nanoseconds},
                            {"verdict", "Verdict"},
                            {"rank", "Rank"},
                            {"saving_ns", "Could save", Unit::nanoseconds},
                            {"advice", ""}},
                .screen_rows = screen_rows,
                .when_empty = "No request was both posted and completed here."};
    for (const PostingSite& site : outcome.sites) {
        const Judgement judgement = judge(site, outcome.outside_ns);
        table.rows.push_back({text_cell(job.sites[site.site].location),
                              std::string(info(site.call).name), site.requests, site.sums.window_ns,
                              site.sums.exposed_ns(), std::string(name_of(judgement.verdict)),
                              rank_cell(judgement.rank.value_or(absent)), judgement.saving_ns,
                              text_cell(advice_for(site, judgement))});
    }
    sort_rows(table, "exposed_ns");
    return table;
}

Table parts_table(const Job& job, const Outcome& outcome) {
    Table table{.key = "overlap_parts",
                .title = "What was exposed, and what may have been hidden",
                .columns = {{"site", "Site"},
                            {"call", ""},
                            {"exposed_ns", "", Unit::nanoseconds},
                            {"posting_ns", "", Unit::nanoseconds},
                            {"polling_ns", "", Unit::nanoseconds},
                            {"completing_ns", "", Unit::nanoseconds},
                            {"late_ns", "Partner late", Unit::nanoseconds},
                            {"transfer_ns", "Transfer", Unit::nanoseconds},
                            {"unknown_ns", "", Unit::nanoseconds},
                            {"hidden_min_ns", "Hidden, least", Unit::nanoseconds},
                            {"hidden_max_ns", "most", Unit::nanoseconds},
                            {"mean_bytes", "Mean size", Unit::bytes},
                            {"coverage", "Coverage", Unit::fraction}},
                .screen_rows = screen_rows};
    for (const PostingSite& site : outcome.sites) {
        const Exposure& sums = site.sums;
        const HiddenBounds hidden = hidden_bounds(site, outcome.fits);
        const auto operations = static_cast<double>(site.operations);
        table.rows.push_back(
            {text_cell(job.sites[site.site].location), std::string(info(site.call).name),
             sums.exposed_ns(), sums.posting_ns, sums.polling_ns, sums.completing_ns, sums.late_ns,
             sums.transfer_ns(), sums.unknown_ns, hidden.least_ns, hidden.most_ns,
             static_cast<std::int64_t>(site.bytes / operations), site.coverage / operations});
        if (sums.unknown_ns > 0) {
            table.columns[8].title = "Either";
        }
    }
    sort_rows(table, "exposed_ns");
    return table;
}

/// One line for each piece of advice that the first rows give.
Table advice_table(const Table& overlap) {
    Table table{.key = "overlap_advice",
                .title = "Advice",
                .columns = {{"verdict", ""}, {"advice", "advice"}},
                .layout = Layout::sentences,
                .screen_rows = 3};
    for (const std::vector<Cell>& row : overlap.rows) {
        const Cell& verdict = row[5];
        const auto* advice = std::get_if<std::string>(&row.back());
        if (advice != nullptr &&
            std::none_of(table.rows.begin(), table.rows.end(),
                         [&](const auto& known) { return known[0] == verdict; })) {
            table.rows.push_back({verdict, std::get<std::string>(verdict) + ": " + *advice});
        }
    }
    return table;
}

}  // namespace

std::vector<Finding> findings_of(const Job& job, const Outcome& outcome) {
    std::map<std::pair<Verdict, std::uint32_t>, Problem> problems;
    for (const PostingSite& site : outcome.sites) {
        const Verdict verdict = judge(site, outcome.outside_ns).verdict;
        if (verdict != Verdict::no_window && verdict != Verdict::no_progress) {
            continue;
        }
        Problem& problem = problems[{verdict, site.completion_site}];
        if (problem.largest == nullptr ||
            site.sums.transfer_ns() > problem.largest->sums.transfer_ns()) {
            problem.largest = &site;
        }
        site.ranks.for_each([&](std::int32_t rank, const RankExposure& exposure) {
            if (exposure.takes_part) {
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
        const std::uint32_t partner = problem.largest->partner_site;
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
    Result result{{overlap_table(job, outcome), parts_table(job, outcome)},
                  outcome.counts.notices()};
    result.tables.push_back(advice_table(result.tables.front()));
    result.tables.push_back(findings_table("overlap_findings", findings_of(job, outcome), ""));
    for (const auto& [count, why] :
         {std::pair{outcome.unfinished, "the trace does not show completed"},
          {outcome.freed, "the program freed without waiting"},
          {outcome.interrupted, "spanned a pause or lost events"}}) {
        if (count > 0) {
            result.notices.push_back(
                fmt::format("left out: {} that {}", counted(count, "request"), why));
        }
    }
    return result;
}

}  // namespace mpitap::overlap
