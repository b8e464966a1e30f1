#include "merge/viewer/report.hpp"

#include <algorithm>

#include "core/analysis/diagnose/diagnose.hpp"
#include "core/analysis/overlap/overlap.hpp"
#include "core/analysis/regions/regions.hpp"
#include "core/analysis/summary/findings.hpp"
#include "core/analysis/summary/summary.hpp"
#include "core/analysis/traffic/traffic.hpp"
#include "core/analysis/waits/waits.hpp"
#include "core/tables/job_state.hpp"
#include "merge/viewer/page.hpp"
#include "merge/viewer/page_data.hpp"

namespace mpitap::viewer {
namespace {

template <typename Item>
void append(std::vector<Item>& all, const std::vector<Item>& more) {
    all.insert(all.end(), more.begin(), more.end());
}

/// The same analyses as the commands run, in one pass.
struct Analyses {
    Analyses(const Trace& trace, const Axes& axes)
        : profiler(axes.job, axes.selection),
          waits(axes.job, axes.selection),
          overlap(axes.job, axes.selection),
          traffic(trace, axes.selection),
          calls(axes),
          waiting(axes) {
        std::vector<analysis::Analysis*> all{&profiler, &calls,   &waits,
                                             &overlap,  &traffic, &waiting};
        if (job_ending(axes.job).state != JobState::finished) {
            all.push_back(&diagnosis.emplace(axes.job, axes.selection));
        }
        analysis::analyse(trace, axes.selection, all);
    }

    [[nodiscard]] std::vector<Finding> findings(const Job& job) const {
        std::vector<Finding> others = waits.findings();
        append(others, overlap.findings());
        std::vector<Finding> top = summary::top_findings(job, profiler.profile(), others);
        for (Finding& finding : top) {
            if (!finding.moment_ns) {
                calls.point_at_longest_call(finding);
            }
        }
        return top;
    }

    profile::Profiler profiler;
    waits::Waits waits;
    overlap::Overlap overlap;
    traffic::Traffic traffic;
    std::optional<diagnose::Diagnosis> diagnosis;
    CallOverview calls;
    WaitOverview waiting;
};

void add_results(PageData& page, const std::vector<std::pair<const char*, Result>>& results,
                 std::vector<std::string>& notices) {
    for (const auto& [command, result] : results) {
        page.add_tables(command, result.tables);
        for (const std::string& notice : result.notices) {
            if (std::find(notices.begin(), notices.end(), notice) == notices.end()) {
                notices.push_back(notice);
            }
        }
    }
}

}  // namespace

Report make_report(const Trace& trace, const ReportRequest& request) {
    const Job& job = trace.job();
    const Axes axes(job, request.selection);
    const Analyses analyses(trace, axes);
    const std::vector<Finding> findings = analyses.findings(job);
    const Window work = analyses.calls.working_time();
    const std::uint64_t records = analyses.calls.records();
    // Early, since the detail must be matched from the start.
    constexpr std::uint64_t records_before_typical = 5'000'000;
    const auto fraction = std::max<std::int64_t>(10, records / records_before_typical);
    const std::int64_t typical_ns = analyses.diagnosis
                                        ? job.duration_ns
                                        : work.from_ns + (work.to_ns - work.from_ns) / fraction;
    const Detail detail(trace, axes,
                        choose_detail_windows(trace, axes, records, findings, typical_ns));

    std::vector<std::pair<const char*, Result>> results;
    results.emplace_back(
        "summary", summary::summary_of(job, analyses.profiler.profile(), findings, request.input));
    results.emplace_back("diagnose", analyses.diagnosis ? analyses.diagnosis->result() : Result());
    results.emplace_back("waits", analyses.waits.result());
    results.emplace_back("overlap", analyses.overlap.result());
    results.emplace_back("traffic", analyses.traffic.result());
    results.emplace_back("regions", regions::regions_of(trace, request.selection));

    Report report{"", missing_notices(job)};
    PageData page(axes);
    add_results(page, results, report.notices);
    page.add_text("program", program_name(job.command));
    page.add_text("input", request.input);
    page.add_text("unboundedInput", request.unbounded_input);
    page.add_texts("notices", report.notices);
    page.add_matrix(analyses.traffic.messages().pairs());
    page.add_axes(work, analyses.waits.critical_segments());
    page.add_detail(detail);
    page.add_overview(records > most_records_in_full ? &analyses.calls : nullptr, analyses.waiting);
    report.html = page_with(page.finish());
    return report;
}

}  // namespace mpitap::viewer
