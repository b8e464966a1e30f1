#include "merge/cli/command.hpp"

namespace mpitap::cli {

Command run_command();
Command merge_command();
Command info_command();
Command dump_command();
Command summary_command();
Command diagnose_command();
Command overlap_command();
Command waits_command();
Command traffic_command();
Command regions_command();
Command compare_command();
Command report_command();
Command export_command();

std::vector<Command> all_commands() {
    return {run_command(),     merge_command(),    info_command(),    dump_command(),
            summary_command(), diagnose_command(), overlap_command(), waits_command(),
            traffic_command(), regions_command(),  compare_command(), report_command(),
            export_command()};
}

}  // namespace mpitap::cli
