// Merges events that already have the job's numbers and times, such as those of a merged file of
// format version 1.
#pragma once

#include <map>
#include <span>

#include "core/storage/rank_file.hpp"
#include "merge/discover/scan.hpp"
#include "merge/discover/workspace.hpp"
#include "merge/engine/passes.hpp"

namespace mpitap::engine {

class Import {
public:
    explicit Import(const discover::Workspace& workspace, Sizes sizes = {});

    /// Each thread's in order of start.
    void add(std::span<const Event> events);

    /// Ready for write_trace().
    MergeWork finish(Job job);

private:
    struct Pending {
        std::vector<Record> records;
        Stream stream;
    };

    void write(Pending& pending);

    MergeWork work_;
    discover::Tails blocks_;
    storage::RankFileEncoder encoder_;
    std::map<std::pair<std::int32_t, std::uint32_t>, Pending> threads_;
    std::size_t pending_records_ = 0;
};

/// Throws a damaged error.
MergeWork import_version_1(const File& file, const discover::Workspace& workspace);

}  // namespace mpitap::engine
