#pragma once

#include <sys/types.h>

#include <array>
#include <string>

namespace mpitap::discover {

/// A hidden folder for the files of one merge or export, removed with them.
class Workspace {
public:
    /// Throws a system error.
    explicit Workspace(const std::string& parent);
    Workspace(const Workspace&) = delete;
    Workspace& operator=(const Workspace&) = delete;
    ~Workspace();

    /// Starts a process that removes the folder if this one is killed.
    void remove_even_if_killed();

    /// The events recovered from vectors.
    [[nodiscard]] const std::string& tails() const { return files_[0]; }
    /// Passes over groups of ranks write to these in turn.
    [[nodiscard]] const std::string& runs(std::size_t which) const { return files_[1 + which]; }
    [[nodiscard]] const std::string& output() const { return files_[3]; }
    [[nodiscard]] const std::string& clock_evidence() const { return files_[4]; }

private:
    void remove() const;

    std::string folder_;
    std::array<std::string, 5> files_;
    pid_t janitor_ = -1;
    int lifeline_ = -1;
};

}  // namespace mpitap::discover
