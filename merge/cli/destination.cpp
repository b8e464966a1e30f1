#include "merge/cli/destination.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "merge/cli/console.hpp"
#include "merge/engine/publish.hpp"

namespace mpitap {
namespace {

namespace fs = std::filesystem;

}  // namespace

Option output_option(std::string_view description) {
    return {"--output", "PATH",
            std::string(description) + " (default: a new one, named after the trace)",
            Occurs::optionally, 'o'};
}

std::string output_path(const Arguments& arguments, const Job& job, std::string_view extension) {
    const fs::path trace = arguments.values("TRACE").front();
    const fs::path name = fs::is_directory(trace) ? fs::path(file_stem_for(job)) : trace.stem();
    std::string unused = fmt::format("{}{}", name.native(), extension);
    for (int number = 2; fs::exists(fs::symlink_status(unused)); ++number) {
        unused = fmt::format("{}-{}{}", name.native(), number, extension);
    }
    std::string path = arguments.value("--output").value_or(unused);
    std::error_code absent_yet;
    if (fs::equivalent(path, trace, absent_yet)) {
        throw Error(ErrorKind::usage, path + " is the trace itself; choose another --output");
    }
    return path;
}

StagedPath::StagedPath(const std::string& path)
    : path_(fs::weakly_canonical(fs::absolute(path.substr(0, path.find_last_not_of('/') + 1)))),
      workspace_(fs::path(path_).parent_path()) {
    workspace_.remove_even_if_killed();
}

StagedPath::~StagedPath() {
    std::error_code ignored;
    fs::remove_all(draft(), ignored);
}

void StagedPath::publish() const {
    if (std::rename(draft().c_str(), path_.c_str()) != 0) {
        throw system_error("cannot write " + path_);
    }
}

Destination::Destination(const std::string& path) {
    if (path == "-" || path == "/dev/stdout") {
        return;
    }
    if (fs::exists(path) && !fs::is_regular_file(path)) {
        file_ = File(path, O_WRONLY);
        return;
    }
    staged_.emplace(path);
    file_ = File(staged_->draft(), O_WRONLY | O_CREAT | O_EXCL);
}

void Destination::write(std::string_view bytes) {
    file_.is_open() ? write_all(file_.descriptor(), file_.path(), bytes) : print(bytes);
    size_ += bytes.size();
}

void Destination::finish() {
    if (staged_) {
        staged_->publish();
    }
}

}  // namespace mpitap
