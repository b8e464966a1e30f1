#include "core/analysis/regions/regions.hpp"

#include <algorithm>

#include "core/support/text.hpp"
#include "merge/cli/inspect.hpp"
#include "merge/render/console.hpp"
#include "merge/render/render.hpp"

namespace mpitap::cli {
namespace {

int print_samples(const Arguments& arguments) {
    if (normalized(arguments.value("--format").value_or("csv")) != "csv" ||
        arguments.has("--table") || arguments.has("--per-rank")) {
        throw Error(
            ErrorKind::usage,
            "--samples prints one table, as csv; leave out --format, --table and --per-rank");
    }
    const auto print = [](const Table& table) -> Sequel {
        std::string text = render::render_csv(table);
        if (!table.rows.empty()) {  // the header has been printed
            text.erase(0, render::render_csv({table.key, table.title, table.columns}).size());
        }
        return [text = std::move(text)] { render::print(text); };
    };
    work_alone(arguments, [&] {
        const Input input = open_input(arguments);
        const auto notices = regions::region_samples(*input.trace, input.selection, print);
        input.print_notices();
        std::for_each(notices.begin(), notices.end(), render::notice);
    });
    return exit_status::done;
}

}  // namespace

Command regions_command() {
    Command command = analysis_command(
        "regions", "Nested timers and rates across ranks",
        [](const Trace& trace, const Selection& selection, const Arguments& arguments) {
            return regions::regions_of(trace, selection, arguments.has("--per-rank"));
        },
        {{"--per-rank", "", "The tree of each rank, instead of the whole job's"},
         {"--samples", "", "One CSV row for each instance, with its parameters and time"}},
        "Shows the regions that the program marked with mpitap.h as a tree: their time, their "
        "share "
        "of the region around them, their time in MPI, and the rates that their counters give.");
    command.run = [show_tree = command.run](const Arguments& arguments) {
        return arguments.has("--samples") ? print_samples(arguments) : show_tree(arguments);
    };
    return command;
}

}  // namespace mpitap::cli
