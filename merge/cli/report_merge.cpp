#include "merge/cli/report_merge.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "core/support/text.hpp"
#include "core/support/units.hpp"
#include "core/tables/job_state.hpp"
#include "merge/render/console.hpp"

namespace mpitap::cli {

std::string report_merge(const engine::MergeOutcome& outcome) {
    const Job& job = outcome.job;
    const JobEnding ending = job_ending(job);
    const std::vector<std::string> missing = missing_notices(job);
    std::for_each(outcome.notices.begin(), outcome.notices.end(), render::notice);
    std::for_each(missing.begin(), missing.end(), render::notice);
    if (ending.state != JobState::finished) {
        render::notice(ending.sentence);
    }
    render::notice(fmt::format("wrote {}: {} of {} in {}, {}", outcome.output,
                               counted(static_cast<std::int64_t>(job.events), "event"),
                               counted(std::ssize(job.ranks), "rank"),
                               readable_duration(job.duration_ns),
                               readable_bytes(outcome.file.size())));
    return next_command(ending.state == JobState::finished ? "summary" : "diagnose",
                        outcome.output);
}

std::string next_command(const std::string& verb, const std::string& path) {
    return fmt::format("{} {} {}", shell_quoted(program_invocation_name), verb,
                       shell_quoted(path.starts_with('-') ? "./" + path : path));
}

}  // namespace mpitap::cli
