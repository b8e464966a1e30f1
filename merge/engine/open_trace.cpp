#include "merge/engine/open_trace.hpp"

#include <cstdlib>
#include <filesystem>

#include "core/storage/job_section.hpp"
#include "core/support/error.hpp"
#include "merge/engine/merge.hpp"
#include "merge/engine/prepare.hpp"

namespace mpitap::engine {
namespace {

std::unique_ptr<index::Trace> merge_and_open(const std::string& path,
                                             std::vector<std::string>* notices) {
    const char* const temporary =
        std::getenv("TMPDIR");  // NOLINT(concurrency-mt-unsafe): none sets it
    discover::Workspace workspace(temporary != nullptr && *temporary != '\0' ? temporary : "/tmp");
    workspace.remove_even_if_killed();
    Prepared prepared = prepare({path}, workspace, {}, Output::temporary);
    write_trace(prepared.work, alone());
    if (notices != nullptr) {
        notices->insert(notices->end(), prepared.notices.begin(), prepared.notices.end());
    }
    return std::make_unique<index::Trace>(File(prepared.work.output));  // it outlives its name
}

/// None for a folder.
std::optional<File> open_file(const std::string& path) {
    std::error_code failure;
    const std::filesystem::file_status status = std::filesystem::status(path, failure);
    if (std::filesystem::is_directory(status)) {
        return std::nullopt;
    }
    if (!std::filesystem::is_regular_file(status)) {
        throw Error(ErrorKind::foreign, "cannot open " + path + ": " +
                                            (failure ? failure.message() : "not a plain file") +
                                            "; give a merged trace or a job's folder");
    }
    return File(path);
}

}  // namespace

std::unique_ptr<index::Trace> open_trace(const std::string& path, std::vector<std::string>* notices,
                                         Workers& workers) {
    std::optional<File> file = open_file(path);
    if (file && storage::merged_file_version(*file) == storage::format_version) {
        return std::make_unique<index::Trace>(std::move(*file), workers);
    }
    return workers.leads() ? merge_and_open(path, notices) : nullptr;
}

Job open_job(const std::string& path, std::vector<std::string>* notices) {
    const std::optional<File> file = open_file(path);
    if (file && storage::merged_file_version(*file) != storage::format_version &&
        file->size() > index::checked_at_once_bytes) {
        return storage::read_job(*file);
    }
    return open_trace(path, notices)->job();
}

}  // namespace mpitap::engine
