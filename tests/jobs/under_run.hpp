// For tests of `mpitap run`.
#pragma once

#include <filesystem>

#include "tests/support/mpi_job.hpp"

namespace mpitap::test {

/// Untraced, so that only `run` can trace it.
inline MpiJob ring(Mpi mpi = Mpi::mpich, const Words& launcher_flags = {}) {
    return MpiJob({.program = "ring",
                   .arguments = {"token"},
                   .mpi = mpi,
                   .traced = false,
                   .launcher_flags = launcher_flags});
}

inline Command under_run(const MpiJob& job, const Words& options = {}) {
    Command command = job.command();
    command.words = Words{utility_path(), "run"} + options + Words{"--"} + command.words;
    return command;
}

inline std::size_t ring_calls(const MpiJob& job, const std::string& file = "ring.mpitap") {
    return parse_events(job.mpitap({"dump", file, "--format=jsonl", "--call=sendrecv_replace"}).out)
        .size();
}

inline void write_script(const std::string& path, const std::string& text) {
    write_file(path, "#!/bin/bash\n" + text);
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
}

}  // namespace mpitap::test
