#pragma once

#include <sys/types.h>

#include <chrono>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/scratch.hpp"

namespace mpitap::test {

using Words = std::vector<std::string>;
using Environment = std::map<std::string, std::string>;

inline Words operator+(Words first, const Words& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
}

struct Command {
    Words words;
    /// Added to this process's environment, less its MPITAP_ settings.
    Environment environment{};
    std::string directory = ".";
    std::chrono::seconds timeout{120};
    bool keep_output = true;  // else standard output goes to /dev/null
};

struct Outcome {
    int status = 0;  // the exit status, or 128 + the signal
    std::string out;
    std::string err;
    double seconds = 0;
    bool dumped_core = false;
    long peak_kib = 0;  // resident, of the largest process
};

/// A command in the background. Whatever is left of it is killed with this object.
/// Waiting past the command's time-out throws an error that quotes its output.
class ChildProcess {
public:
    explicit ChildProcess(Command command);
    ChildProcess(const ChildProcess&) = delete;
    ChildProcess& operator=(const ChildProcess&) = delete;
    ~ChildProcess();

    [[nodiscard]] pid_t pid() const { return pid_; }
    /// Its standard output so far.
    [[nodiscard]] std::string output() const { return read_file(captures_ / "out"); }

    /// Waits until `condition` holds; throws if the process ends first.
    void await(const std::function<bool()>& condition);
    /// Waits until its standard output has held `text` so many times.
    void await_output(std::string_view text, int times = 1);

    /// Signals the process itself, or one that it started.
    void signal(int number) { signal(number, pid_); }
    void signal(int number, pid_t member);

    /// Waits for it, and for whatever it had started when it was last signalled.
    Outcome wait();

private:
    void note_descendants();
    [[noreturn]] void fail(const std::string& cause) const;

    Command command_;
    Scratch captures_;
    std::chrono::steady_clock::time_point start_;
    pid_t pid_ = 0;
    bool reaped_ = false;
    std::map<pid_t, int> family_;  // descriptors, so that a recycled pid is never signalled
};

Outcome run(Command command);

/// Throws, quoting the output, unless the command exits with 0.
Outcome run_successfully(const Command& command);

std::vector<std::string> lines_of(std::string_view text);
int occurrences(std::string_view text, std::string_view part);

}  // namespace mpitap::test
