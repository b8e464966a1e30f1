#include "merge/viewer/report.hpp"

#include <fmt/core.h>

#include <algorithm>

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

int run_report(const Arguments& arguments) {
    Destination file(arguments, report_page);
    const Input input = open_input(arguments);
    const viewer::ReportRequest request{input.selection, repeated_input(arguments),
                                        repeated_input(arguments, {"--ranks", "--from", "--to"})};
    const viewer::Report report = viewer::make_report(*input.trace, request);
    file.write(report.html);
    const std::string path = file.finish(input.trace->job());
    std::for_each(report.notices.begin(), report.notices.end(), render::notice);
    render::notice(
        fmt::format("wrote {} ({}); any browser opens it", path, readable_bytes(file.size())));
    return exit_status::done;
}

}  // namespace

Command report_command() {
    return {"report", "All of it, with a timeline, as one HTML file",
            Options{trace_argument(), output_option("The page")} + selection_options(), run_report,
            "The page needs no server and no network. For a large trace its timeline is a summary, "
            "with every call around the findings; --from and --to give any other part in full."};
}

}  // namespace mpitap::cli
