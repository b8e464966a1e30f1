#pragma once

#include <string>

#include "core/model/job.hpp"

namespace mpitap {

/// Where a merged file is to go.
class MergeTarget {
public:
    /// Empty for a name of our choice. Throws a usage error for what must not be replaced.
    explicit MergeTarget(std::string asked);

    [[nodiscard]] std::string folder() const;

    /// Renames a finished file that is on the same file system, and returns its new name.
    [[nodiscard]] std::string publish(const std::string& finished, const Job& job) const;

private:
    std::string asked_;
    std::string target_;  // with links followed
};

/// The program's name, fit to name a file.
std::string file_stem_for(const Job& job);

/// Waits until the file and its name would outlast a loss of power.
void make_durable(const std::string& path);

}  // namespace mpitap
