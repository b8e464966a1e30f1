#include "merge/engine/publish.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "core/storage/job_section.hpp"
#include "core/storage/sections.hpp"
#include "core/support/error.hpp"
#include "core/tables/job_state.hpp"

namespace mpitap::engine {
namespace {

namespace fs = std::filesystem;

/// Whether the file is an earlier merge of the same run that holds no more than this one.
bool is_superseded(const std::string& path, const Job& job) {
    try {
        const Job earlier = storage::read_job(File(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW));
        const auto with_lines = [](const Job& each) {
            return std::count_if(each.sites.begin(), each.sites.end(),
                                 [](const Site& site) { return site.line != 0; });
        };
        return earlier.id == job.id && earlier.events <= job.events &&
               with_lines(earlier) <= with_lines(job);
    } catch (const Error&) {
        return false;
    }
}

void synchronize(const File& file) {
    if (fsync(file.descriptor()) != 0 && errno != EINVAL) {
        throw system_error("cannot write " + file.path());
    }
}

constexpr OutputKind merged_file{
    "a merged trace", storage::merged_file_extension,
    [](std::string_view start) { return start.starts_with(storage::merged_file_magic); }};

}  // namespace

MergeTarget::MergeTarget(const std::string& asked, bool beside) : beside_(beside) {
    if (!asked.empty()) {
        asked_.emplace(asked, merged_file);
    }
}

std::string MergeTarget::folder() const { return asked_ ? asked_->folder() : "."; }

Published MergeTarget::publish(const std::string& finished, const Job& job) const {
    const auto supersedes = [&](const std::string& path) { return is_superseded(path, job); };
    if (!asked_) {
        return publish_under_free_name(finished, file_stem_for(job), merged_file.extension,
                                       supersedes);
    }
    return beside_ ? asked_->publish_beside(finished) : asked_->publish(finished, supersedes);
}

std::string file_stem_for(const Job& job) {
    constexpr std::size_t longest = 200;
    const std::string name = program_name(job.command).substr(0, longest);
    const std::size_t first = name.find_first_not_of(".-");
    return first == std::string::npos ? "trace" : name.substr(first);
}

void make_durable(const File& file, const std::string& path) {
    synchronize(file);
    synchronize(File(fs::weakly_canonical(fs::absolute(path)).parent_path()));
}

}  // namespace mpitap::engine
