#include "merge/engine/merge.hpp"

#include "core/support/text.hpp"
#include "merge/cli/command.hpp"
#include "merge/cli/report_merge.hpp"
#include "merge/engine/passes.hpp"
#include "merge/render/console.hpp"

namespace mpitap::cli {
namespace {

int parse_threads(std::string_view text) {
    constexpr std::uint64_t most = 4096;
    return static_cast<int>(parse_whole_number(text, 1, most));
}

engine::MergeRequest request_of(const Arguments& arguments) {
    engine::MergeRequest request{arguments.values("DIR"), arguments.value("--output").value_or(""),
                                 arguments.parsed("--jobs", parse_threads).value_or(0)};
    if (request.folders.empty()) {
        request.folders = {read_settings([](const std::string&) {}).directory};
    }
    return request;
}

int run_merge(const Arguments& arguments) {
    engine::MergeRequest request = request_of(arguments);
    const std::unique_ptr<workers::Workers> workers =
        arguments.has("--alone") ? workers::work_alone() : workers::join_launched_workers();
    if (workers->size() > 1 && request.threads == 0) {
        request.threads = 1;
    }
    try {
        if (workers->worker() == 0) {
            render::notice("next: " + report_merge(engine::merge_job(request, *workers, {})));
        } else {
            engine::help_merge(request.threads, *workers);
        }
    } catch (const std::exception& error) {
        if (workers->size() > 1) {
            render::notice(error.what());
            workers->give_up();
        }
        throw;
    }
    return exit_status::done;
}

}  // namespace

Command merge_command() {
    return {
        "merge",
        "Merge a job's folder into one sorted file",
        {{"DIR", "DIR",
          "A job's folder, or one that holds some (default: $MPITAP_DIR or mpitap-traces)",
          Occurs::any_number},
         {"--output", "FILE", "The merged file (default: PROGRAM.mpitap, or the next free name)",
          Occurs::optionally, 'o'},
         {"--jobs", "N", "Threads (default: one for each core, up to 16)", Occurs::optionally, 'j'},
         {"--alone", "", "Do not share the work with a launcher's other ranks"}},
        run_merge,
        "Of several jobs it takes the newest and names the rest. One job may be spread over "
        "several DIRs. The folders are only read. Under mpiexec the ranks share the work, and "
        "write the same file as one process would."};
}

}  // namespace mpitap::cli
