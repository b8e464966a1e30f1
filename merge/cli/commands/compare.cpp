#include "core/analysis/compare/compare.hpp"

#include "merge/cli/inspect.hpp"

namespace mpitap::cli {

Command compare_command() {
    const auto analyse = [](const Arguments& arguments) {
        const Input a = open_input(arguments, "A");
        const Input b = open_input(arguments, "B");
        const profile::Profile before = profile::profile_of(*a.trace, a.selection);
        const profile::Profile after = profile::profile_of(*b.trace, b.selection);
        return compare::compare({a.trace->job(), before}, {b.trace->job(), after});
    };
    return {
        "compare", "What changed between two runs?",
        Options{trace_argument("A"), trace_argument("B")} + selection_options() + table_options(),
        [=](const Arguments& arguments) {
            return show(arguments, [&] { return analyse(arguments); });
        },
        "Shows what got slower or faster from A to B, by efficiency figure, call and call site. "
        "Times are those of the mean rank, so the runs may have different numbers of ranks, and "
        "sites are paired even after their lines have moved."};
}

}  // namespace mpitap::cli
