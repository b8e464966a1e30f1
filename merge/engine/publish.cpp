#include "merge/engine/publish.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>

#include "core/analysis/job_state.hpp"
#include "core/storage/merged_file.hpp"
#include "core/storage/rank_file.hpp"
#include "core/storage/vector_file.hpp"
#include "core/support/error.hpp"

namespace mpitap {
namespace {

namespace fs = std::filesystem;

/// Whether the file is an earlier merge of the same run that holds no more than this one.
bool is_superseded(const std::string& path, const Job& job) {
    try {
        const Job earlier =
            read_merged_contents(File(path, O_RDONLY | O_NONBLOCK | O_NOFOLLOW)).job;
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

/// Takes a free name in one step, so that two merges at once cannot choose the same.
bool claim(const std::string& path) {
    const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (descriptor < 0 && errno != EEXIST) {
        throw system_error("cannot create " + path);
    }
    return descriptor >= 0 && close(descriptor) == 0;
}

std::string default_name(const Job& job) {
    const std::string program = file_stem_for(job);
    std::string name = program + std::string(merged_file_extension);
    for (int number = 2; !claim(name) && !is_superseded(name, job); ++number) {
        name = fmt::format("{}-{}{}", program, number, merged_file_extension);
    }
    return name;
}

void synchronize(const std::string& path) {
    if (fsync(File(path).descriptor()) != 0 && errno != EINVAL) {
        throw system_error("cannot write " + path);
    }
}

}  // namespace

MergeTarget::MergeTarget(std::string asked) : asked_(std::move(asked)) {
    if (asked_.empty()) {
        return;
    }
    std::error_code failure;
    const fs::file_status status = fs::status(asked_, failure);
    if ((fs::exists(status) && !fs::is_regular_file(status)) || asked_.ends_with('/')) {
        throw Error(
            ErrorKind::usage,
            asked_ + " is not a plain file; give the output a file's name, such as app.mpitap");
    }
    const fs::path target = fs::exists(status) ? fs::canonical(asked_) : fs::path(asked_);
    if (target.extension() == rank_file_extension || target.extension() == vector_file_extension) {
        throw Error(
            ErrorKind::usage,
            asked_ + " is named like a rank's file; give the output a name such as app.mpitap");
    }
    target_ = target;
}

std::string MergeTarget::folder() const {
    const fs::path parent = fs::path(target_).parent_path();
    return parent.empty() ? "." : parent;
}

std::string MergeTarget::publish(const std::string& finished, const Job& job) const {
    const std::string target = asked_.empty() ? default_name(job) : target_;
    if (std::rename(finished.c_str(), target.c_str()) != 0) {
        throw system_error("cannot write " + target);
    }
    return asked_.empty() ? target : asked_;
}

std::string file_stem_for(const Job& job) {
    constexpr std::size_t longest = 200;
    const std::string name = program_name(job.command).substr(0, longest);
    const std::size_t first = name.find_first_not_of(".-");
    return first == std::string::npos ? "trace" : name.substr(first);
}

void make_durable(const std::string& path) {
    synchronize(path);
    synchronize(fs::canonical(path).parent_path());
}

}  // namespace mpitap
