#include "merge/discover/workspace.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <filesystem>

#include "core/support/error.hpp"

namespace mpitap::discover {

Workspace::Workspace(const std::string& parent)
    : folder_(std::filesystem::absolute(parent) / ".mpitap-merge-XXXXXX") {
    if (mkdtemp(folder_.data()) == nullptr) {
        throw system_error("cannot write in " + parent);
    }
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
        // It must outlive a signal to the whole group, or to every process of a batch job.
        setsid();
        sigset_t all;
        sigfillset(&all);
        pthread_sigmask(SIG_BLOCK, &all, nullptr);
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
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
}

}  // namespace mpitap::discover
