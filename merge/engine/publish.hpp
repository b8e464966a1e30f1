#pragma once

#include <optional>
#include <string>

#include "core/model/job.hpp"
#include "core/support/file.hpp"
#include "merge/engine/output_path.hpp"

namespace mpitap::engine {

/// Where a merged file is to go.
class MergeTarget {
public:
    /// Empty for a name of our choice; `beside` for the next free name after the asked one.
    /// Throws as OutputPath does.
    explicit MergeTarget(const std::string& asked, bool beside = false);

    [[nodiscard]] std::string folder() const;

    /// Renames a finished file in that folder. Only an earlier merge of the same run is replaced.
    [[nodiscard]] Published publish(const std::string& finished, const Job& job) const;

private:
    std::optional<OutputPath> asked_;
    bool beside_;
};

/// The program's name, fit to name a file.
std::string file_stem_for(const Job& job);

/// Waits until the file and its name, `path`, would outlast a loss of power.
void make_durable(const File& file, const std::string& path);

}  // namespace mpitap::engine
