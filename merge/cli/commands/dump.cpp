#include "merge/render/dump.hpp"

#include "core/support/text.hpp"
#include "merge/cli/inspect.hpp"
#include "merge/render/console.hpp"

namespace mpitap::cli {
namespace {

render::DumpFormat parse_format(std::string_view text) {
    return static_cast<render::DumpFormat>(choose(text, {"text", "csv", "jsonl"}));
}

std::bitset<call_count> parse_calls(const std::vector<std::string>& lists) {
    std::bitset<call_count> calls;
    for (const std::string_view list : lists) {
        for (const std::string_view item : split(list, ',')) {
            const std::string name(trimmed(item));
            const std::optional<Call> call = find_call(name);
            if (!call) {
                throw Error(
                    ErrorKind::usage,
                    "--call: '" + name + "' is not a call; write one like MPI_Send or send");
            }
            calls.set(static_cast<std::size_t>(*call));
        }
    }
    return calls;
}

int run_dump(const Arguments& arguments) {
    render::DumpRequest request{
        arguments.parsed("--format", parse_format).value_or(render::DumpFormat::text)};
    if (arguments.has("--call")) {
        request.calls = parse_calls(arguments.values("--call"));
    }
    work_alone(arguments, [&] {
        const Input input = open_input(arguments);
        request.selection = input.selection;
        render::dump(*input.trace, request, render::print);
        input.print_notices();
    });
    return exit_status::done;
}

}  // namespace

Command dump_command() {
    return {"dump", "The events, in order of start",
            Options{trace_argument(),
                    {"--format", "text|csv|jsonl", "jsonl is one JSON object for each call"},
                    {"--call", "NAMES", "Only these calls, such as MPI_Send,recv",
                     Occurs::any_number}} +
                selection_options() + Options{jobs_option()},
            run_dump};
}

}  // namespace mpitap::cli
