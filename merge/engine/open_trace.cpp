#include "merge/engine/open_trace.hpp"

#include <filesystem>

#include "core/support/error.hpp"
#include "merge/engine/merge.hpp"
#include "merge/engine/prepare.hpp"
#include "merge/workers/parallel.hpp"

namespace mpitap::engine {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<Trace> open_folder(const std::string& folder, std::vector<std::string>* notices) {
    const char* const temporary = std::getenv("TMPDIR");
    std::unique_ptr<Trace> trace;
    workers::with_threads(0, [&] {
        const std::vector<discover::KeyGroup> groups = discover::find_processes({folder});
        discover::Workspace workspace(temporary != nullptr && *temporary != '\0' ? temporary
                                                                                 : "/tmp");
        workspace.remove_even_if_killed();
        const MergeOutcome outcome =
            merge_prepared(prepare(groups, workspace, {}), *workers::work_alone());
        if (notices != nullptr) {
            notices->insert(notices->end(), outcome.notices.begin(), outcome.notices.end());
        }
        trace = storage::open_merged_file(outcome.output);  // it outlives its name
    });
    return trace;
}

}  // namespace

std::unique_ptr<Trace> open_trace(const std::string& path, std::vector<std::string>* notices) {
    std::error_code failure;
    const fs::file_status status = fs::status(path, failure);
    if (fs::is_directory(status)) {
        return open_folder(path, notices);
    }
    if (!fs::is_regular_file(status)) {
        throw Error(ErrorKind::foreign, "cannot open " + path + ": " +
                                            (failure ? failure.message() : "not a plain file") +
                                            "; give a merged trace or a job's folder");
    }
    return storage::open_merged_file(path);
}

}  // namespace mpitap::engine
