#include "merge/cli/destination.hpp"

#include <algorithm>
#include <filesystem>

#include "merge/engine/publish.hpp"
#include "merge/render/console.hpp"

namespace mpitap::cli {
namespace {

namespace fs = std::filesystem;

}  // namespace

Option output_option(std::string_view description) {
    return {"--output", "PATH",
            std::string(description) + " (default: a new one, named after the trace)",
            Occurs::optionally, 'o'};
}

Destination::Destination(const Arguments& arguments, const engine::OutputKind& kind)
    : trace_(arguments.values("TRACE").front()),
      extension_(kind.extension),
      asked_(arguments.value("--output")) {
    const bool is_file = kind.recognizes != nullptr;
    if (asked_) {
        if (is_file && (*asked_ == "-" || *asked_ == "/dev/stdout")) {
            return;
        }
        if (is_file && fs::is_other(*asked_)) {
            file_ = File(*asked_, O_WRONLY);
            return;
        }
        if (std::error_code absent_yet; fs::equivalent(*asked_, trace_, absent_yet)) {
            throw Error(ErrorKind::usage,
                        *asked_ + " is the trace itself; choose another --output");
        }
        path_.emplace(*asked_, kind);
    }
    workspace_.emplace(path_ ? path_->folder() : ".");
    workspace_->remove_even_if_killed();
    if (is_file) {
        file_ = File(workspace_->output(), O_WRONLY | O_CREAT | O_EXCL);
    }
}

void Destination::write(std::string_view bytes) {
    file_.is_open() ? render::write_all(file_.descriptor(), file_.path(), bytes)
                    : render::print(bytes);
    size_ += bytes.size();
}

std::string Destination::finish(const Job& job) {
    if (!workspace_) {
        return asked_.value();
    }
    const std::string stem =
        fs::is_directory(trace_) ? engine::file_stem_for(job) : fs::path(trace_).stem().native();
    const engine::Published published =
        path_ ? path_->publish(workspace_->output())
              : engine::publish_under_free_name(workspace_->output(), stem, extension_);
    std::for_each(published.notices.begin(), published.notices.end(), render::notice);
    return published.path;
}

}  // namespace mpitap::cli
