#include "merge/engine/report_merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "core/analysis/job_state.hpp"
#include "core/support/text.hpp"
#include "core/support/units.hpp"
#include "merge/cli/console.hpp"

namespace mpitap {

std::string report_merge(const MergeOutcome& outcome) {
    const Job& job = outcome.job;
    const JobEnding ending = job_ending(job);
    const std::vector<std::string> missing = missing_notices(job);
    std::for_each(outcome.notices.begin(), outcome.notices.end(), notice);
    std::for_each(missing.begin(), missing.end(), notice);
    if (ending.state != JobState::finished) {
        notice(ending.sentence);
    }
    notice(fmt::format("wrote {}: {} of {} in {}, {}", outcome.output,
                       counted(static_cast<std::int64_t>(job.events), "event"),
                       counted(std::ssize(job.ranks), "rank"), readable_duration(job.duration_ns),
                       readable_bytes(outcome.file.size())));
    return next_command(ending.state == JobState::finished ? "summary" : "diagnose",
                        outcome.output);
}

std::string next_command(const std::string& verb, const std::string& path) {
    return fmt::format("{} {} {}", shell_quoted(program_invocation_name), verb,
                       shell_quoted(path.starts_with('-') ? "./" + path : path));
}

}  // namespace mpitap
