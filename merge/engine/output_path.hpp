// The one place where an output gets its name. No step overwrites a file unseen, so commands on
// any number of hosts may want the same name at once.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace mpitap::engine {

struct OutputKind {
    std::string_view description;  // "a report"
    std::string_view extension;    // of its default name
    /// Tells an earlier output of this kind by its first bytes. Null for a folder.
    bool (*recognizes)(std::string_view start);
};

/// Whether the new output makes the file at this path needless.
using Supersedes = std::function<bool(const std::string& path)>;

struct Published {
    std::string path;
    std::vector<std::string> notices;  // about what had that name before
};

/// A path that the user named for an output.
class OutputPath {
public:
    /// Throws a usage error unless the path is free, empty or an earlier output of the kind.
    OutputPath(std::string asked, const OutputKind& kind);

    /// Where to make the draft, for it must be on the same file system.
    [[nodiscard]] std::string folder() const;

    /// Gives the draft this name, and the mode of what it replaces. A file that has the name and
    /// is not superseded moves to a free name. By default, any output of the kind is superseded.
    [[nodiscard]] Published publish(const std::string& draft, const Supersedes& supersedes) const;
    [[nodiscard]] Published publish(const std::string& draft) const;

    /// Leaves this name alone if it is taken, and gives the draft the next free one.
    [[nodiscard]] Published publish_beside(const std::string& draft) const;

private:
    std::string asked_;
    std::string target_;  // with symbolic links followed
    OutputKind kind_;
};

/// Gives the draft the first name that is free or superseded among `stem + extension`,
/// `stem-2 + extension` and so on.
Published publish_under_free_name(const std::string& draft, const std::string& stem,
                                  std::string_view extension, const Supersedes& supersedes = {});

}  // namespace mpitap::engine
