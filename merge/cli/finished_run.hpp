// What `mpitap run` does once its command has ended.
#pragma once

#include <string>

#include "core/storage/launch_note.hpp"

namespace mpitap::cli {

struct FinishedRun {
    std::string directory;  // MPITAP_DIR
    std::string run_id;
    storage::LaunchNote note;
    std::string output;  // of the first job; empty for the default name
    bool keep_rank_files = false;
};

/// Merges the run's jobs, and tells the user how they ended and what to type next.
void merge_and_report(const FinishedRun& run);

}  // namespace mpitap::cli
