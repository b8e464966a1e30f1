#include "merge/viewer/report.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "core/support/units.hpp"
#include "merge/cli/destination.hpp"
#include "merge/cli/inspect.hpp"
#include "merge/render/console.hpp"

namespace mpitap::cli {
namespace {

constexpr engine::OutputKind report_page{"a report", ".html", [](std::string_view start) {
                                             return start.starts_with("<!doctype html>") &&
                                                    start.find("<title>mpitap report</title>") !=
                                                        std::string_view::npos;
                                         }};

void write_report(const Arguments& arguments, Workers& workers) {
    std::optional<Destination> file;
    if (workers.leads()) {
        file.emplace(arguments, report_page);
    }
    const Input input = open_input(arguments, "TRACE", workers);
    const viewer::ReportRequest request{input.selection, repeated_input(arguments),
                                        repeated_input(arguments, {"--ranks", "--from", "--to"})};
    const std::optional<viewer::Report> report =
        input.trace ? viewer::make_report(*input.trace, request) : std::nullopt;
    if (!file || !report) {
        return;
    }
    file->write(report->html);
    const std::string path = file->finish(input.trace->job());
    std::for_each(report->notices.begin(), report->notices.end(), render::notice);
    render::notice(
        fmt::format("wrote {} ({}); any browser opens it", path, readable_bytes(file->size())));
}

int run_report(const Arguments& arguments) {
    share_work(arguments, [&](Workers& workers) { write_report(arguments, workers); });
    return exit_status::done;
}

}  // namespace

Command report_command() {
    return {"report", "All of it, with a timeline, as one HTML file",
            Options{trace_argument(), output_option("The page")} + selection_options() +
                sharing_options(),
            run_report,
            "The page needs no server and no network. For a large trace its timeline is a summary, "
            "with every call around the findings; --from and --to give any other part in full."};
}

}  // namespace mpitap::cli
