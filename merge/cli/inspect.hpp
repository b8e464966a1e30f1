// What the commands that read a trace have in common.
#pragma once

#include <memory>

#include "core/index/trace.hpp"
#include "core/model/selection.hpp"
#include "core/tables/table.hpp"
#include "merge/cli/command.hpp"
#include "merge/cli/sharing.hpp"

namespace mpitap::cli {

using index::Trace;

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
    std::unique_ptr<Trace> trace;  // null on a worker that has no share in it
    Selection selection;

    /// What the trace lacks. Ask after reading it, and pass it on to the user.
    [[nodiscard]] std::vector<std::string> notices() const;
    void print_notices() const;
};

/// Reads the selection_options().
Selection parse_selection(const Arguments& arguments);
/// Throws a usage error for a selection that the job cannot have.
void check_against(const Job& job, const Selection& selection);

/// Opens the trace that a positional argument names, and reads the selection_options().
Input open_input(const Arguments& arguments, std::string_view positional = "TRACE",
                 Workers& workers = alone());

/// Runs `analyse` once the table_options() are known to be good, and prints its result, if any.
int show(const Arguments& arguments, const std::function<std::optional<Result>()>& analyse);
/// Likewise on all workers; see sharing_options(). Only the leader's result counts.
int show_shared(const Arguments& arguments, const std::function<Result(Workers&)>& analyse);

/// Called on all workers.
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
