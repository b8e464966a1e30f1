#include "merge/engine/merge.hpp"

#include "merge/cli/command.hpp"
#include "merge/cli/report_merge.hpp"
#include "merge/cli/sharing.hpp"
#include "merge/render/console.hpp"

namespace mpitap::cli {
namespace {

engine::MergeRequest request_of(const Arguments& arguments) {
    engine::MergeRequest request{arguments.values("DIR"), arguments.value("--output").value_or("")};
    if (request.folders.empty()) {
        request.folders = {read_settings([](const std::string&) {}).directory};
    }
    return request;
}

int run_merge(const Arguments& arguments) {
    const engine::MergeRequest request = request_of(arguments);
    share_work(arguments, [&](Workers& workers) {
        if (workers.leads()) {
            render::notice("next: " + report_merge(engine::merge_job(request, workers)));
        } else {
            engine::help_merge(workers);
        }
    });
    return exit_status::done;
}

}  // namespace

Command merge_command() {
    return {
        "merge", "Merge a job's folder into one file",
        Options{
            {"DIR", "DIR",
             "A job's folder, or one that holds some (default: $MPITAP_DIR or mpitap-traces)",
             Occurs::any_number},
            {"--output", "FILE", "The merged file (default: PROGRAM.mpitap, or the next free name)",
             Occurs::optionally, 'o'}} +
            sharing_options(),
        run_merge,
        "Of several jobs it takes the newest and names the rest. One job may be spread over "
        "several DIRs. The folders are only read. DIR may also be a trace of an earlier format "
        "version. Under mpiexec the ranks share the work, and write the same file as one process "
        "would."};
}

}  // namespace mpitap::cli
