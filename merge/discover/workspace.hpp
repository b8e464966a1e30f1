#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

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

    [[nodiscard]] std::string file(std::string_view name) const {
        return folder_ + "/" + std::string(name);
    }
    /// The events recovered from vectors.
    [[nodiscard]] std::string tails() const { return file("tails"); }
    [[nodiscard]] std::string output() const { return file("output"); }

private:
    void remove() const;

    std::string folder_;
    pid_t janitor_ = -1;
    int lifeline_ = -1;
};

}  // namespace mpitap::discover
