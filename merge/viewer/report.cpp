#include "merge/viewer/report.hpp"

#include <malloc.h>

#include <algorithm>

#include "core/analysis/diagnose/diagnose.hpp"
#include "core/analysis/overlap/overlap.hpp"
#include "core/analysis/profile/profiler.hpp"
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

/// The same analyses as the commands run. All workers make them.
struct Analyses {
    Analyses(const Axes& axes, const Selection& selection)
        : profiler(axes.trace, axes.scope),
          waits(axes.trace, axes.scope),
          overlap(axes.trace, axes.scope),
          overview(axes),
          regions(regions::regions_of(axes.trace, selection)) {
        if (job_ending(axes.job).state != JobState::finished) {
            diagnosis = diagnose::diagnose(axes.trace, selection, false);
        }
        analysis::analyse(
            axes.trace, axes.scope,
            std::array<analysis::Analysis*, 4>{&profiler, &waits, &overlap, &overview});
    }

    [[nodiscard]] std::vector<Finding> findings(const Job& job) const {
        std::vector<Finding> others = waits.findings();
        for (Finding& finding : overlap.findings()) {
            others.push_back(std::move(finding));
        }
        std::vector<Finding> top = summary::top_findings(job, profiler.profile(), others);
        for (Finding& finding : top) {
            if (!finding.moment_ns) {
                overview.point_at_longest_call(finding);
            }
        }
        return top;
    }

    profile::Profiler profiler;
    waits::Waits waits;
    overlap::Overlap overlap;
    Overview overview;
    Result regions;
    std::optional<Result> diagnosis;
};

/// Its table of pairs may be large, so it is over before the other analyses begin. Returns its
/// notices.
std::vector<std::string> add_traffic(PageData& page, const Axes& axes) {
    const traffic::Traffic traffic(axes.trace, axes.scope);
    if (!axes.trace.workers().leads()) {
        return {};
    }
    const Result result = traffic.result();
    page.add_tables("traffic", result.tables);
    page.add_matrix(traffic.messages().pairs());
    return result.notices;
}

void add_new(std::vector<std::string>& notices, const std::vector<std::string>& more) {
    for (const std::string& notice : more) {
        if (std::find(notices.begin(), notices.end(), notice) == notices.end()) {
            notices.push_back(notice);
        }
    }
}

}  // namespace

std::optional<Report> make_report(const Trace& trace, const ReportRequest& request) {
    const Job& job = trace.job();
    const Axes axes(trace, request.selection);
    PageData page(axes);
    const std::vector<std::string> traffic_notices = add_traffic(page, axes);
    malloc_trim(0);  // other threads cannot use what this one has freed
    const Analyses analyses(axes, request.selection);
    if (!trace.workers().leads()) {
        return std::nullopt;
    }
    trace.stop_sharing();
    const std::vector<Finding> findings = analyses.findings(job);
    const Window work = analyses.overview.working_time();
    const std::int64_t typical_ns =
        analyses.diagnosis ? job.duration_ns : work.from_ns + work.length_ns() / 10;
    const bool is_in_full = analyses.overview.records() <= most_records_in_full;
    const Detail detail = read_detail(
        axes, is_in_full ? std::vector{DetailWindow{axes.window, 0, axes.lanes.size() - 1}}
                         : choose_detail_windows(axes, findings, typical_ns));

    Report report{"", missing_notices(job)};
    const auto add = [&](std::string_view command, const Result& result) {
        page.add_tables(command, result.tables);
        add_new(report.notices, result.notices);
    };
    add("summary", summary::summary_of(job, analyses.profiler.profile(), findings, request.input));
    add("diagnose", analyses.diagnosis.value_or(Result()));
    add("waits", analyses.waits.result());
    add("overlap", analyses.overlap.result());
    add_new(report.notices, traffic_notices);
    add("regions", analyses.regions);
    add_new(report.notices, detail.notices);
    page.add_text("program", program_name(job.command));
    page.add_text("input", request.input);
    page.add_text("unboundedInput", request.unbounded_input);
    page.add_texts("notices", report.notices);
    page.add_axes(work, analyses.waits.critical_segments());
    page.add_detail(detail);
    page.add_overview(is_in_full ? nullptr : &analyses.overview);
    report.html = page_with(page.finish());
    return report;
}

}  // namespace mpitap::viewer
