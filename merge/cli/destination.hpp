#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "core/model/job.hpp"
#include "core/support/file.hpp"
#include "merge/cli/command.hpp"
#include "merge/engine/workspace.hpp"

namespace mpitap {

/// --output, with the default of output_path().
Option output_option(std::string_view description);

/// What --output says, else a free name from the trace's or the program's. Never the trace.
std::string output_path(const Arguments& arguments, const Job& job, std::string_view extension);

/// A file or folder that appears whole or not at all.
class StagedPath {
public:
    explicit StagedPath(const std::string& path);
    StagedPath(const StagedPath&) = delete;
    StagedPath& operator=(const StagedPath&) = delete;
    ~StagedPath();

    /// Where to make it.
    [[nodiscard]] const std::string& draft() const { return workspace_.output(); }
    /// A name for a temporary file on the same disk.
    [[nodiscard]] const std::string& scratch() const { return workspace_.tails(); }
    void publish() const;

private:
    std::string path_;
    Workspace workspace_;
};

/// A staged file; or "-", a pipe or a device, which are written as they go.
class Destination {
public:
    explicit Destination(const std::string& path);

    void write(std::string_view bytes);
    void finish();
    [[nodiscard]] std::uint64_t size() const { return size_; }

private:
    std::optional<StagedPath> staged_;
    File file_;  // not open for standard output
    std::uint64_t size_ = 0;
};

}  // namespace mpitap
