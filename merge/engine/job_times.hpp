// Puts every time of a job's description on one clock.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/storage/launch_note.hpp"
#include "merge/clocks/clocks.hpp"
#include "merge/engine/passes.hpp"

namespace mpitap::engine {

struct JobTimes {
    std::optional<clocks::Clocks> clocks;
    std::vector<std::int64_t> last_ticks;  // by rank: its last sign of life
    std::optional<storage::LaunchNote> note;
    std::int64_t read_wall_ns = 0;  // when the files were read
    bool is_kept = true;            // the output, unlike that of a folder that is only looked at
    std::string scratch_file;

    /// Sets the times of the ranks and the plan's conversions from what the clocks now say.
    void apply_clocks(MergeWork& work) const;

    /// As MergeWork::settle_times.
    void settle(MergeWork& work, std::span<const RankSurvey> surveys, const ObserveJob& observe);
};

}  // namespace mpitap::engine
