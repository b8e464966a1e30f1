// What the commands that read a trace have in common.
#pragma once

#include <memory>

#include "core/model/trace.hpp"
#include "core/tables/table.hpp"
#include "merge/cli/command.hpp"

namespace mpitap::cli {

/// The positional argument that names a trace.
Option trace_argument(std::string name = "TRACE");
/// --ranks, --from, --to, --region, --caller
Options selection_options();
/// --format, --table, --all
Options table_options();

/// TRACE and the selection as they were typed, so that a suggested command shows the same part.
std::string repeated_input(const Arguments& arguments,
                           std::initializer_list<std::string_view> without = {});

struct Input {
    std::unique_ptr<Trace> trace;
    Selection selection;

    /// What the trace lacks. Ask after reading it, and pass it on to the user.
    [[nodiscard]] std::vector<std::string> notices() const;
    void print_notices() const;
};

/// An analysis must know of all gaps before it pairs messages. A glance must not read the whole
/// file.
enum class Use : std::uint8_t { analysis, glance };

/// Opens the trace that a positional argument names, and reads the selection_options().
Input open_input(const Arguments& arguments, std::string_view positional = "TRACE",
                 Use use = Use::analysis);

/// Runs `analyse` once the table_options() are known to be good, and prints its result.
int show(const Arguments& arguments, const std::function<Result()>& analyse);

using Analyse = std::function<Result(const Trace&, const Selection&, const Arguments&)>;

/// A whole command, with TRACE, the options above and its own:
///
///     Command waits_command() {
///         return analysis_command("waits", "Who waited for whom?",
///             [](const Trace& trace, const Selection& selection, const Arguments&) { ... });
///     }
Command analysis_command(std::string name, std::string summary, Analyse analyse,
                         const Options& own_options = {}, std::string details = {});

}  // namespace mpitap::cli
