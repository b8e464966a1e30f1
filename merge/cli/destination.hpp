#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/model/job.hpp"
#include "core/support/file.hpp"
#include "merge/cli/command.hpp"
#include "merge/discover/workspace.hpp"
#include "merge/engine/output_path.hpp"

namespace mpitap::cli {

/// --output, with the default of Destination.
Option output_option(std::string_view description);

/// Where a command's output goes: to --output, else to a free name from the trace's or the
/// program's. A file or folder appears whole or not at all; "-", a pipe or a device is written
/// as it goes.
class Destination {
public:
    /// Throws as OutputPath does, so make this before the work.
    Destination(const Arguments& arguments, const engine::OutputKind& kind);

    /// For a file.
    void write(std::string_view bytes);
    [[nodiscard]] std::uint64_t size() const { return size_; }
    /// For a folder, which is to be made as the workspace's output.
    [[nodiscard]] const discover::Workspace& workspace() const { return workspace_.value(); }

    /// Returns the output's name.
    std::string finish(const Job& job);

private:
    std::string trace_;
    std::string_view extension_;
    std::optional<std::string> asked_;
    std::optional<engine::OutputPath> path_;
    std::optional<discover::Workspace> workspace_;  // none for what is written as it goes
    File file_;                                     // not open for standard output
    std::uint64_t size_ = 0;
};

}  // namespace mpitap::cli
