#include "tests/support/process.hpp"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>

#include "core/support/error.hpp"

namespace mpitap::test {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int poll_ms = 5;

Words environment_with(const Environment& added) {
    Words entries;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string text = *entry;
        if (!text.starts_with("MPITAP_") && !added.contains(text.substr(0, text.find('=')))) {
            entries.push_back(text);
        }
    }
    for (const auto& [name, value] : added) {
        entries.emplace_back(name).append("=").append(value);
    }
    return entries;
}

std::vector<char*> pointers_to(Words& words) {
    std::vector<char*> pointers;
    pointers.reserve(words.size() + 1);
    for (std::string& word : words) {
        pointers.push_back(word.data());
    }
    pointers.push_back(nullptr);
    return pointers;
}

std::string joined(const Words& words) {
    std::string text;
    for (const std::string& word : words) {
        text.append(text.empty() ? "" : " ").append(word);
    }
    return text;
}

int descriptor_of(pid_t pid) { return static_cast<int>(syscall(SYS_pidfd_open, pid, 0)); }

void send(int descriptor, int signal) {
    syscall(SYS_pidfd_send_signal, descriptor, signal, nullptr, 0);
}

bool ends_within(int descriptor, int milliseconds) {
    pollfd watched{descriptor, POLLIN, 0};
    return poll(&watched, 1, milliseconds) > 0;
}

/// Launchers give ranks their own sessions, so a process group does not reach them.
void add_descendants(pid_t parent, std::map<pid_t, int>& family) {
    std::error_code gone;
    std::filesystem::directory_iterator task("/proc/" + std::to_string(parent) + "/task", gone);
    for (; task != std::filesystem::directory_iterator(); task.increment(gone)) {
        std::ifstream children(task->path() / "children");
        for (pid_t child = 0; children >> child;) {
            if (const int descriptor = descriptor_of(child);
                descriptor >= 0 && !family.emplace(child, descriptor).second) {
                close(descriptor);
            }
            add_descendants(child, family);
        }
    }
}

}  // namespace

ChildProcess::ChildProcess(Command command) : command_(std::move(command)) {
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    for (const auto& [descriptor, name] :
         {std::pair{STDOUT_FILENO, "out"}, {STDERR_FILENO, "err"}}) {
        posix_spawn_file_actions_addopen(&actions, descriptor, (captures_ / name).c_str(),
                                         O_WRONLY | O_CREAT | O_APPEND, 0600);
    }
    if (!command_.keep_output) {
        posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    }
    posix_spawn_file_actions_addchdir_np(&actions, command_.directory.c_str());

    // A shell's background job ignores SIGINT, and would hand that down.
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF);

    Words environment = environment_with(command_.environment);
    start_ = Clock::now();
    const int failure =
        posix_spawnp(&pid_, command_.words.at(0).c_str(), &actions, &attributes,
                     pointers_to(command_.words).data(), pointers_to(environment).data());
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    if (failure != 0) {
        throw system_error("cannot start " + command_.words[0], failure);
    }
    family_[pid_] = descriptor_of(pid_);
}

ChildProcess::~ChildProcess() {
    note_descendants();
    for (const auto& [member, descriptor] : family_) {
        send(descriptor, SIGKILL);
        close(descriptor);
    }
    if (!reaped_) {
        waitpid(pid_, nullptr, 0);
    }
}

void ChildProcess::await(const std::function<bool()>& condition) {
    while (!condition()) {
        if (ends_within(family_.at(pid_), poll_ms) && !condition()) {
            fail("ended too early");
        }
        if (Clock::now() - start_ > command_.timeout) {
            fail("timed out");
        }
    }
}

void ChildProcess::await_output(std::string_view text, int times) {
    await([&] { return occurrences(output(), text) >= times; });
}

void ChildProcess::signal(int number, pid_t member) {
    note_descendants();
    send(family_.at(member), number);
}

Outcome ChildProcess::wait() {
    for (const auto& [member, descriptor] : family_) {
        while (!ends_within(descriptor, 1000)) {
            if (Clock::now() - start_ > command_.timeout) {
                fail("timed out");
            }
        }
    }
    int status = 0;
    rusage usage{};
    wait4(pid_, &status, 0, &usage);
    reaped_ = true;
    const std::chrono::duration<double> elapsed = Clock::now() - start_;
    return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status),
            output(),
            read_file(captures_ / "err"),
            elapsed.count(),
            WIFSIGNALED(status) && WCOREDUMP(status) != 0,
            usage.ru_maxrss};
}

void ChildProcess::note_descendants() {
    if (!reaped_) {
        add_descendants(pid_, family_);
    }
}

void ChildProcess::fail(const std::string& cause) const {
    throw Error(ErrorKind::system, joined(command_.words) + " " + cause + ":\n" + output() +
                                       read_file(captures_ / "err"));
}

Outcome run(Command command) { return ChildProcess(std::move(command)).wait(); }

Outcome run_successfully(const Command& command) {
    Outcome outcome = run(command);
    if (outcome.status != 0) {
        throw Error(ErrorKind::system, joined(command.words) + " exited with " +
                                           std::to_string(outcome.status) + ":\n" + outcome.out +
                                           outcome.err);
    }
    return outcome;
}

std::vector<std::string> lines_of(std::string_view text) {
    std::vector<std::string> lines;
    while (!text.empty()) {
        const std::size_t end = std::min(text.find('\n'), text.size());
        lines.emplace_back(text.substr(0, end));
        text.remove_prefix(std::min(end + 1, text.size()));
    }
    return lines;
}

int occurrences(std::string_view text, std::string_view part) {
    int count = 0;
    for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) {
        ++count;
    }
    return count;
}

}  // namespace mpitap::test
