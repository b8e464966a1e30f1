#include "merge/launch/child.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <csignal>
#include <cstdlib>
#include <optional>

#include "core/support/error.hpp"
#include "merge/render/console.hpp"

namespace mpitap::launch {
namespace {

// As shells have them.
constexpr int killed_by = 128;

/// Open MPI's ranks outlive a killed launcher by up to 2 s.
constexpr std::chrono::seconds orphans_grace{3};

/// Holds back the signals that are meant for the job, so that we live to merge its trace.
class HeldSignals {
public:
    HeldSignals() {
        sigemptyset(&held_);
        for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2, SIGCHLD}) {
            sigaddset(&held_, number);
        }
        pthread_sigmask(SIG_BLOCK, &held_, &original_);
    }
    HeldSignals(const HeldSignals&) = delete;
    HeldSignals& operator=(const HeldSignals&) = delete;
    ~HeldSignals() {
        while (next(std::chrono::milliseconds(0))) {
        }
        release();
    }

    void release() const { pthread_sigmask(SIG_SETMASK, &original_, nullptr); }

    [[nodiscard]] std::optional<siginfo_t> next(std::chrono::milliseconds patience) const {
        const timespec timeout{patience.count() / 1000, patience.count() % 1000 * 1'000'000};
        siginfo_t signal{};
        return sigtimedwait(&held_, &signal, &timeout) > 0 ? std::optional(signal) : std::nullopt;
    }

private:
    sigset_t held_{};
    sigset_t original_{};
};

[[noreturn]] void become(const Invocation& invocation) {
    for (const auto& [name, value] : invocation.variables) {
        // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs
        setenv(name.c_str(), value.c_str(), 1);
    }
    std::vector<char*> words;
    for (const std::string& word : invocation.words) {
        words.push_back(const_cast<char*>(word.c_str()));
    }
    words.push_back(nullptr);
    execvp(words.front(), words.data());
    const int cause = errno;
    render::notice(system_error("cannot run '" + invocation.words.front() + "'", cause).what());
    _exit(cause == ENOENT ? not_found : cannot_execute);
}

int await(pid_t child, const HeldSignals& signals) {
    for (;;) {
        int status = 0;
        while (const pid_t ended = waitpid(-1, &status, WNOHANG)) {
            if (ended < 0) {
                throw system_error("cannot wait for the job");
            }
            if (ended == child) {
                return WIFEXITED(status) ? WEXITSTATUS(status) : killed_by + WTERMSIG(status);
            }
        }
        const std::optional<siginfo_t> signal = signals.next(std::chrono::hours(1));
        if (!signal || signal->si_signo == SIGCHLD) {
            continue;
        }
        // The job has had a key's signal from the terminal, and launchers take a second as "force".
        const bool from_keyboard = signal->si_code == SI_KERNEL && signal->si_signo != SIGHUP;
        if (!from_keyboard) {
            kill(child, signal->si_signo);
        }
    }
}

/// Ranks that are still dying would look to the merge like a running job.
void await_orphans(const HeldSignals& signals) {
    const auto deadline = std::chrono::steady_clock::now() + orphans_grace;
    while (waitpid(-1, nullptr, WNOHANG) >= 0 && std::chrono::steady_clock::now() < deadline) {
        (void)signals.next(std::chrono::milliseconds(1));
    }
}

}  // namespace

std::string inherited_value(const char* name, const char* fallback) {
    const char* value = std::getenv(name);
    return value == nullptr || *value == 0 ? fallback : value;
}

int run_child(const Invocation& invocation) {
    const HeldSignals signals;
    std::signal(SIGCHLD, SIG_DFL);  // ignored, it would take the exit status with it
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    const pid_t child = fork();
    if (child < 0) {
        throw system_error("cannot start the job");
    }
    if (child == 0) {
        signals.release();
        become(invocation);
    }
    const int status = await(child, signals);
    if (status != 0) {
        await_orphans(signals);
    }
    return status;
}

}  // namespace mpitap::launch
