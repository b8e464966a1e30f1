#include "merge/engine/merge.hpp"

#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <set>

#include "core/storage/launch_note.hpp"
#include "core/support/error.hpp"
#include "merge/engine/prepare.hpp"
#include "merge/engine/publish.hpp"

namespace mpitap::engine {
namespace {

namespace fs = std::filesystem;

/// Makes a file-size limit an error like a full disk, instead of the end of the process.
void survive_size_limit() { std::signal(SIGXFSZ, SIG_IGN); }

}  // namespace

MergeOutcome merge_job(const MergeRequest& request, Workers& workers, const Sizes& sizes) {
    survive_size_limit();
    const MergeTarget target(request.output, request.beside_output);
    discover::Workspace workspace(target.folder());
    workspace.remove_even_if_killed();
    Prepared prepared = prepare(request.folders, workspace, sizes, Output::kept);
    MergeWork& work = prepared.work;
    const std::uint64_t events = work.job.events;
    write_trace(work, workers);

    File file(work.output);
    Published published = target.publish(work.output, work.job);
    prepared.notices.insert(prepared.notices.end(), published.notices.begin(),
                            published.notices.end());
    if (work.job.events != events) {
        prepared.spent_files.clear();  // some blocks did not decode
    }
    return {std::move(published.path), std::move(work.job), std::move(prepared.notices),
            std::move(prepared.spent_files), std::move(file)};
}

void help_merge(Workers& workers) {
    survive_size_limit();
    help_write(workers);
}

void remove_spent_files(const MergeOutcome& outcome) {
    if (outcome.spent_files.empty()) {
        return;
    }
    make_durable(outcome.file, outcome.output);
    std::set<fs::path> folders;
    for (const std::string& file : outcome.spent_files) {
        unlink(file.c_str());
        folders.insert(fs::path(file).parent_path());
    }
    for (const fs::path& folder : folders) {
        // Whatever else is left there may still need the note.
        std::error_code failure;
        if (std::distance(fs::directory_iterator(folder, failure), {}) == 1) {
            unlink((folder / storage::launch_note_name).c_str());
        }
        rmdir(folder.c_str());
    }
}

}  // namespace mpitap::engine
