#include "merge/engine/output_path.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <optional>

#include "core/storage/launch_note.hpp"
#include "core/storage/rank_file.hpp"
#include "core/storage/vector_file.hpp"
#include "core/support/error.hpp"

namespace mpitap::engine {
namespace {

namespace fs = std::filesystem;

/// A link is followed even where its target does not exist yet.
fs::path link_target(fs::path path) {
    constexpr int most_links = 40;
    for (int links = 0; fs::is_symlink(path); ++links) {
        if (links == most_links) {
            throw system_error("cannot write " + path.native(), ELOOP);
        }
        path = path.parent_path() / fs::read_symlink(path);
    }
    return path;
}

/// Empty also for a file that another command has just moved away.
std::string first_bytes(const std::string& path) {
    constexpr std::size_t enough = 1024;
    std::string bytes(enough, '\0');
    const int descriptor = open(path.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    if (descriptor < 0 && errno == ENOENT) {
        return {};
    }
    const ssize_t count = descriptor < 0 ? -1 : read(descriptor, bytes.data(), bytes.size());
    const int cause = errno;
    close(descriptor);
    if (count < 0) {
        throw system_error("cannot read " + path, cause);
    }
    return bytes.substr(0, count);
}

/// False if the name is taken. Unlike renameat2(), link() works on NFS and Lustre.
bool rename_unless_taken(const std::string& from, const std::string& to) {
    if (link(from.c_str(), to.c_str()) == 0) {
        unlink(from.c_str());
        return true;
    }
    if (errno == EEXIST) {
        return false;
    }
    // A folder, or a file system without hard links: an empty entry reserves the name.
    const bool is_folder = fs::is_directory(from);
    const int reserved = is_folder
                             ? mkdir(to.c_str(), 0777)
                             : open(to.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (reserved < 0 && errno == EEXIST) {
        return false;
    }
    if (reserved < 0 || (!is_folder && close(reserved) != 0) ||
        std::rename(from.c_str(), to.c_str()) != 0) {
        throw system_error("cannot write " + to);
    }
    return true;
}

/// Moves whatever is at `path` to a name that no other command knows, and returns that name.
/// It is not in a workspace, so the file survives a kill.
std::optional<std::string> set_aside(const std::string& path) {
    std::string aside = fs::path(path).replace_filename("mpitap-earlier-XXXXXX");
    if (const int descriptor = mkstemp(aside.data()); descriptor < 0 || close(descriptor) != 0) {
        throw system_error("cannot replace " + path);
    }
    if (std::rename(path.c_str(), aside.c_str()) == 0) {
        return aside;
    }
    const int cause = errno;
    unlink(aside.c_str());
    if (cause != ENOENT) {
        throw system_error("cannot replace " + path, cause);
    }
    return std::nullopt;
}

Published publish_like(const std::string& draft, const fs::path& name) {
    return publish_under_free_name(draft, fs::path(name).replace_extension(),
                                   name.extension().native());
}

void copy_mode(const std::string& from, const std::string& to) {
    std::error_code no_modes_there;
    if (const fs::file_status status = fs::status(from, no_modes_there); fs::exists(status)) {
        fs::permissions(to, status.permissions(), no_modes_there);
    }
}

/// What had the name is judged only once it is set aside, where nobody can exchange it.
Published take_name(const std::string& draft, const std::string& path,
                    const Supersedes& supersedes) {
    std::vector<std::string> earlier;
    while (!rename_unless_taken(draft, path)) {
        if (const std::optional<std::string> aside = set_aside(path)) {
            copy_mode(*aside, draft);
            earlier.push_back(*aside);
        }
    }
    Published published{path, {}};
    for (const std::string& file : earlier) {
        if (fs::is_regular_file(fs::symlink_status(file)) &&
            (fs::is_empty(file) || supersedes(file))) {
            fs::remove(file);
        } else {
            published.notices.push_back(
                fmt::format("moved the earlier {} to {}", path, publish_like(file, path).path));
        }
    }
    return published;
}

/// Why an output must not go there; empty if it may.
std::string objection_to(const fs::path& target, const OutputKind& kind) {
    const fs::file_status status = fs::status(target);
    if (target.extension() == storage::rank_file_extension ||
        target.extension() == storage::vector_file_extension ||
        target.filename() == storage::launch_note_name) {
        return "is named like a file of a job's folder";
    }
    if (kind.recognizes == nullptr) {
        const bool is_free = !exists(status) || (is_directory(status) && fs::is_empty(target));
        return is_free ? "" : "exists and is not an empty folder";
    }
    if (!target.has_filename() || (exists(status) && !is_regular_file(status))) {
        return "is not a plain file";
    }
    const std::string start = first_bytes(target);
    return start.empty() || kind.recognizes(start)
               ? ""
               : fmt::format("exists and is not {}", kind.description);
}

}  // namespace

OutputPath::OutputPath(std::string asked, const OutputKind& kind)
    : asked_(std::move(asked)), kind_(kind) {
    if (asked_.empty()) {
        throw Error(ErrorKind::usage, "the output's name is empty");
    }
    target_ = kind.recognizes == nullptr
                  ? link_target(fs::weakly_canonical(fs::absolute(asked_) / "").parent_path())
                  : link_target(asked_);
    if (const std::string objection = objection_to(target_, kind); !objection.empty()) {
        throw Error(ErrorKind::usage,
                    fmt::format("{} {}; choose another name for the output", asked_, objection));
    }
    if (access(folder().c_str(), W_OK) != 0) {
        throw system_error("cannot write in " + folder());
    }
}

std::string OutputPath::folder() const {
    const fs::path parent = fs::path(target_).parent_path();
    return parent.empty() ? "." : parent;
}

Published OutputPath::publish(const std::string& draft, const Supersedes& supersedes) const {
    return {asked_, take_name(draft, target_, supersedes).notices};
}

Published OutputPath::publish(const std::string& draft) const {
    if (kind_.recognizes != nullptr) {
        return publish(
            draft, [&](const std::string& file) { return kind_.recognizes(first_bytes(file)); });
    }
    // A folder can be renamed only over an empty one.
    copy_mode(target_, draft);
    if (std::rename(draft.c_str(), target_.c_str()) != 0) {
        throw system_error("cannot write " + asked_);
    }
    return {asked_, {}};
}

Published OutputPath::publish_beside(const std::string& draft) const {
    return publish_like(draft, target_);
}

Published publish_under_free_name(const std::string& draft, const std::string& stem,
                                  std::string_view extension, const Supersedes& supersedes) {
    for (int number = 1;; ++number) {
        const std::string name = number == 1 ? stem + std::string(extension)
                                             : fmt::format("{}-{}{}", stem, number, extension);
        if (rename_unless_taken(draft, name)) {
            return {name, {}};
        }
        if (supersedes && supersedes(name)) {
            return take_name(draft, name, supersedes);
        }
    }
}

}  // namespace mpitap::engine
