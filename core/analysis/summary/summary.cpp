#include "core/analysis/summary/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/analysis/overlap/overlap.hpp"
#include "core/analysis/profile/profiler.hpp"
#include "core/analysis/profile/tables.hpp"
#include "core/analysis/summary/findings.hpp"
#include "core/analysis/waits/waits.hpp"
#include "core/support/units.hpp"
#include "core/tables/columns.hpp"
#include "core/tables/findings.hpp"
#include "core/tables/job_state.hpp"

namespace mpitap::summary {
namespace {

/// With no findings, a run at least this efficient is healthy.
constexpr double healthy_efficiency = 0.8;

Spread::Number longest_in(const profile::Profile& profile, Kind kind) {
    Spread::Number longest = 0;
    for (const profile::CallProfile& call : profile.calls) {
        longest += info(call.call).kind == kind ? call.statistics.total_ns.max() : 0;
    }
    return longest;
}

std::string describe_time(const profile::Profile& profile) {
    const Spread::Number init = longest_in(profile, Kind::init);
    const Spread::Number finalize = longest_in(profile, Kind::finalize);
    std::string text = readable_duration(profile.elapsed_ns);
    if (init > 0) {
        text += fmt::format(", not counting {} in init", readable_duration(init));
    }
    if (finalize > 0) {
        text += fmt::format("{} {} in finalize", init > 0 ? " and" : ", not counting",
                            readable_duration(finalize));
    }
    return text;
}

Table job_table(const Job& job, const profile::Profile& profile) {
    std::int64_t calls = 0;
    for (const profile::CallProfile& call : profile.calls) {
        calls += rounded(call.statistics.cycles.total());
    }
    const std::string description = fmt::format(
        "{} on {} and {}, {}", program_name(job.command), counted(std::ssize(job.ranks), "rank"),
        counted(std::ssize(job.hosts), "host"), counted(calls, "MPI call"));
    const JobEnding ending = job_ending(job);
    Fields fields;
    fields.plain("description", "Job", description);
    fields.plain("time", "Elapsed", describe_time(profile));
    fields.plain("ending", "Ending", ending.sentence);
    fields.plain("state", "", name_of(ending.state));
    fields.count("ranks", "", job.ranks.size());
    fields.count("calls", "", calls);
    fields.duration("elapsed_ns", "", profile.elapsed_ns);
    fields.fraction("parallel_efficiency", "", profile.efficiency.parallel());
    fields.fraction("load_balance", "", profile.efficiency.load_balance());
    fields.fraction("communication_efficiency", "", profile.efficiency.communication());
    return fields.table("job");
}

std::string without_findings(const Job& job, const profile::Profile& profile) {
    const profile::Efficiency& efficiency = profile.efficiency;
    if (efficiency.outside_ns.ranks() == 0 || profile.calls.empty() ||
        profile.calls.front().is_start_or_end()) {
        return "None: no MPI call between init and finalize was recorded here.";
    }
    if (!efficiency.ranks_compare()) {
        return "None in what was recorded; --from and --to can choose a time when all ranks were.";
    }
    if (efficiency.outside_ns.mean() < healthy_efficiency * efficiency.elapsed_ns) {
        return fmt::format("No single cause stands out among the {} that a rank spends in MPI.",
                           readable_duration(efficiency.mpi_ns.mean()));
    }
    if (profile.is_narrowed) {
        return "None in this selection, which may still hold up the rest of the job.";
    }
    const bool paused =
        std::any_of(profile.ranks.begin(), profile.ranks.end(),
                    [](const profile::RankProfile& rank) { return rank.time.paused_ns > 0; });
    return !paused && missing_notices(job).empty()
               ? "This run is healthy: no wait or transfer costs enough to be worth fixing."
               : "What was recorded is healthy: no wait or transfer costs enough to be worth "
                 "fixing.";
}

Table findings_table(const Job& job, const profile::Profile& profile,
                     const std::vector<Finding>& findings, const std::string& arguments) {
    const auto command = [&](auto& row) {
        return fmt::format("mpitap {} {}", row.command, arguments);
    };
    Columns<Finding> columns;
    columns.plain("kind", "", &Finding::kind);
    columns.plain("sentence", "Finding", [](const Finding& row) {
        const bool names_site = row.sentence.find(row.site) != std::string::npos;
        return names_site ? row.sentence : fmt::format("{}: {}", row.site, row.sentence);
    });
    columns.plain("next", "Next", [&](auto& row) {
        return row.saving_ns > 0 ? fmt::format("Could save up to {}. More: {}",
                                               readable_duration(row.saving_ns), command(row))
                                 : "More: " + command(row);
    });
    columns.plain("site", "", [](auto& row) { return text_cell(row.site); });
    columns.plain("rank", "", [](auto& row) { return rank_cell(row.rank.value_or(absent)); });
    columns.duration("saving_ns", "",
                     [](auto& row) { return known_if(row.saving_ns > 0, row.saving_ns); });
    columns.duration("moment_ns", "", &Finding::moment_ns);
    columns.plain("command", "", command);
    return columns.table(findings, {.key = "findings",
                                    .title = "Findings",
                                    .layout = Layout::sentences,
                                    .when_empty = without_findings(job, profile)});
}

}  // namespace

Result summary_of(const Job& job, const profile::Profile& profile,
                  const std::vector<Finding>& findings, const std::string& arguments) {
    Result result{profile::profile_tables(job, profile), profile.notices};
    for (Table& table : result.tables) {
        // Many findings take most of the screen.
        table.screen_rows = findings.size() > 2 ? 2 : table.screen_rows;
    }
    result.tables.insert(result.tables.begin(),
                         {job_table(job, profile), profile::efficiency_table(profile.efficiency),
                          findings_table(job, profile, findings, arguments)});
    return result;
}

Result summarize(const index::Trace& trace, const Selection& selection,
                 const std::string& arguments) {
    const Job& job = trace.job();
    const timeline::Scope scope(trace, selection);
    profile::Profiler profiler(trace, scope);
    waits::Waits waits(trace, scope);
    overlap::Overlap overlap(trace, scope);
    if (!analysis::analyse(trace, scope,
                           std::array<analysis::Analysis*, 3>{&profiler, &waits, &overlap})) {
        return {};
    }
    std::vector<Finding> findings = waits.findings();
    for (Finding& finding : overlap.findings()) {
        findings.push_back(std::move(finding));
    }
    const profile::Profile& profile = profiler.profile();
    return summary_of(job, profile, top_findings(job, profile, std::move(findings)), arguments);
}

}  // namespace mpitap::summary
