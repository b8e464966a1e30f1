#include "merge/engine/merge.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <filesystem>
#include <set>

#include "core/storage/launch_note.hpp"
#include "core/support/error.hpp"
#include "merge/engine/prepare.hpp"
#include "merge/engine/publish.hpp"
#include "merge/workers/parallel.hpp"

namespace mpitap::engine {
namespace {

namespace fs = std::filesystem;

void note_bad_blocks(const std::vector<BadBlock>& bad_blocks, Job& job) {
    std::set<std::pair<std::uint32_t, std::uint64_t>> seen;
    for (const auto& [number, thread, block] : bad_blocks) {
        if (seen.emplace(block.file, block.offset).second) {
            const std::uint32_t events = block.events - block.repeated;
            job.ranks[number].gaps.push_back({thread, block.first_ns, block.last_ns, events});
            job.ranks[number].events -= events;
            job.events -= events;
        }
    }
}

void note_decoding(const Written& written, Job& job) {
    note_bad_blocks(written.bad_blocks, job);
    for (std::size_t number = 0; number < job.ranks.size(); ++number) {
        RankInfo& rank = job.ranks[number];
        rank.last_ns = std::max(rank.last_ns, written.latest_ns[number]);
        job.duration_ns = std::max(job.duration_ns, rank.last_ns);
        std::stable_sort(rank.gaps.begin(), rank.gaps.end(), [](const Gap& left, const Gap& right) {
            return left.from_ns < right.from_ns;
        });
    }
    if (job.observed_ns) {
        job.observed_ns = std::max(*job.observed_ns, job.duration_ns);
    }
    if (job.launch && job.launch->end_ns) {
        job.launch->end_ns = std::max(*job.launch->end_ns, job.duration_ns);
    }
    // A job that hangs goes on without any sign of life.
    for (const RankInfo& rank : job.ranks) {
        if (rank.present && rank.termination.ending == Ending::unknown && !rank.end_lost) {
            job.duration_ns = std::max(job.duration_ns, seen_until(job, rank).value_or(0));
        }
    }
}

/// Makes a file-size limit an error like a full disk, instead of the end of the process.
void survive_size_limit() { std::signal(SIGXFSZ, SIG_IGN); }

}  // namespace

MergeOutcome merge_prepared(Prepared prepared, workers::Workers& workers) {
    MergeOutcome outcome{prepared.work.output, std::move(prepared.job), std::move(prepared.notices),
                         std::move(prepared.spent_files)};
    const std::string start = storage::merged_file_start(outcome.job);
    File(outcome.output, O_WRONLY | O_CREAT | O_TRUNC).write(0, start);
    prepared.work.output_offset = start.size();
    const Written written = merge_together(std::move(prepared.work), workers);
    note_decoding(written, outcome.job);
    File(outcome.output, O_WRONLY)
        .write(written.end_offset,
               storage::merged_file_end(outcome.job, written.chunks, written.end_offset));
    if (!written.bad_blocks.empty()) {
        outcome.spent_files.clear();
    }
    return outcome;
}

MergeOutcome merge_job(const MergeRequest& request) {
    return merge_job(request, *workers::work_alone(), {});
}

MergeOutcome merge_job(const MergeRequest& request, workers::Workers& workers, const Sizes& sizes) {
    survive_size_limit();
    const MergeTarget target(request.output, request.beside_output);
    MergeOutcome outcome;
    workers::with_threads(request.threads, [&] {
        const std::vector<discover::KeyGroup> groups = discover::find_processes(request.folders);
        discover::Workspace workspace(target.folder());
        workspace.remove_even_if_killed();
        Prepared prepared = prepare(groups, workspace, sizes);
        // A file should not depend on when it was made, unless its job was seen to be running.
        const std::vector<RankInfo>& ranks = prepared.job.ranks;
        if (std::none_of(ranks.begin(), ranks.end(),
                         [](const auto& rank) { return rank.running; })) {
            prepared.job.observed_ns.reset();
        }
        outcome = merge_prepared(std::move(prepared), workers);
        outcome.file = File(outcome.output);
        const Published published = target.publish(outcome.output, outcome.job);
        outcome.output = published.path;
        outcome.notices.insert(outcome.notices.end(), published.notices.begin(),
                               published.notices.end());
    });
    return outcome;
}

void help_merge(int threads, workers::Workers& workers) {
    survive_size_limit();
    workers::with_threads(threads, [&] { merge_together({}, workers); });
}

void remove_spent_files(const MergeOutcome& outcome) {
    if (outcome.spent_files.empty()) {
        return;
    }
    make_durable(outcome.file, outcome.output);
    std::set<fs::path> folders;
    for (const std::string& file : outcome.spent_files) {
        unlink(file.c_str());
        folders.insert(fs::path(file).parent_path());
    }
    for (const fs::path& folder : folders) {
        // Whatever else is left there may still need the note.
        std::error_code failure;
        if (std::distance(fs::directory_iterator(folder, failure), {}) == 1) {
            unlink((folder / storage::launch_note_name).c_str());
        }
        rmdir(folder.c_str());
    }
}

}  // namespace mpitap::engine
