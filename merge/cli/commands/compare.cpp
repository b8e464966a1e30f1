#include "core/analysis/compare/compare.hpp"

#include "core/analysis/profile/profiler.hpp"
#include "merge/cli/inspect.hpp"

namespace mpitap::cli {

Command compare_command() {
    const auto analyse = [](const Arguments& arguments, Workers& workers) {
        const auto profile_of = [](const Input& input) {
            return input.trace ? profile::profile_of(*input.trace, input.selection)
                               : profile::Profile();
        };
        const Input a = open_input(arguments, "A", workers);
        const Input b = open_input(arguments, "B", workers);
        const profile::Profile before = profile_of(a);
        const profile::Profile after = profile_of(b);
        return workers.leads() ? compare::compare({a.trace->job(), before}, {b.trace->job(), after})
                               : Result();
    };
    return {
        "compare", "What changed between two runs?",
        Options{trace_argument("A"), trace_argument("B")} + selection_options() + table_options() +
            sharing_options(),
        [=](const Arguments& arguments) {
            return show_shared(arguments,
                               [&](Workers& workers) { return analyse(arguments, workers); });
        },
        "Shows what got slower or faster from A to B, by efficiency figure, call and call site. "
        "Times are those of the mean rank, so the runs may have different numbers of ranks, and "
        "sites are paired even after their lines have moved."};
}

}  // namespace mpitap::cli
