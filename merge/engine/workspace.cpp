#include "merge/engine/workspace.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include "core/support/error.hpp"

namespace mpitap {

Workspace::Workspace(const std::string& parent)
    : folder_(std::filesystem::absolute(parent) / ".mpitap-merge-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) {
        throw system_error("cannot write in " + parent);
    }
    files_ = {folder_ + "/tails", folder_ + "/runs-a", folder_ + "/runs-b", folder_ + "/output",
              folder_ + "/clocks"};
}

Workspace::~Workspace() {
    remove();
    if (janitor_ > 0) {
        close(lifeline_);
        TEMP_FAILURE_RETRY(waitpid(janitor_, nullptr, 0));
    }
}

void Workspace::remove_even_if_killed() {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) {
        return;
    }
    janitor_ = fork();
    if (janitor_ == 0) {
        // In its own session it outlives a signal to the whole group, as from a terminal.
        setsid();
        dup2(ends[0], STDIN_FILENO);
        closefrom(STDIN_FILENO + 1);
        char nothing = 0;
        TEMP_FAILURE_RETRY(read(STDIN_FILENO, &nothing, 1));
        remove();
        _exit(0);
    }
    close(ends[0]);
    lifeline_ = ends[1];
    if (janitor_ < 0) {
        close(lifeline_);
    }
}

void Workspace::remove() const {
    for (const std::string& file : files_) {
        unlink(file.c_str());
    }
    rmdir(folder_.c_str());
}

}  // namespace mpitap
