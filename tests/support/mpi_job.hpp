// Real MPI jobs in a scratch folder, and `mpitap` on what they leave:
//
//   MpiJob job({.program = "hangs", .arguments = {"ring"}, .ranks = 3});
//   REQUIRE(job.run().status == 0);                    // or: auto process = job.start();
//   const Rows ranks = job.table({"diagnose"}, "ranks");
//   CHECK(ranks[0]["site"].ends_with(site_of("hangs.c", "the receive")));
#pragma once

#include <cstdint>
#include <nlohmann/json_fwd.hpp>

#include "tests/support/paths.hpp"
#include "tests/support/process.hpp"
#include "tests/support/scratch.hpp"

namespace mpitap::test {

/// The last three come from conda-forge and may be absent. `abi` is MPICH 5's standard ABI.
enum class Mpi : std::uint8_t { mpich, openmpi, mpich5, openmpi5, abi };

std::string name_of(Mpi mpi);

/// If not, says so in the words that make CTest show the test as skipped.
bool is_installed(Mpi mpi);

/// A program of tests/programs/ or docs/examples/, by its name without the extension.
std::string program_path(const std::string& name, Mpi mpi = Mpi::mpich);
/// A library of tests/programs/preloads/.
std::string preload_path(const std::string& name);

/// "hangs.c:42", for the one line of that file in tests/programs/ that holds `text`.
std::string site_of(const std::string& file, std::string_view text);

struct JobSpec {
    /// A name for program_path(), or any program's absolute path.
    std::string program;
    Words arguments{};
    int ranks = 2;  // 0: one process, without a launcher
    Mpi mpi = Mpi::mpich;
    Environment environment{};
    bool traced = true;
    Words preloads{};  // paths, loaded after libmpitap.so
    Words launcher_flags{};
    std::chrono::seconds timeout{120};
    /// A rank gives up its core whenever MPI finds nothing to do, which suits all but busy polling.
    bool yields = true;
};

/// One JSON object, for tests that need no JSON library. Strings are bare; the rest is JSON text.
struct Row {
    std::map<std::string, std::string, std::less<>> cells;

    [[nodiscard]] bool has(std::string_view key) const { return cells.contains(key); }
    /// Empty if there is no such key.
    std::string operator[](std::string_view key) const;
    [[nodiscard]] std::int64_t number(std::string_view key) const;
    /// The objects of a list such as `completed`; none if there is no such key.
    [[nodiscard]] std::vector<Row> list(std::string_view key) const;
};

using Rows = std::vector<Row>;

Rows where(const Rows& rows, std::string_view key, std::string_view value);

class MpiJob {
public:
    explicit MpiJob(JobSpec spec) : spec_(std::move(spec)) {}

    [[nodiscard]] const JobSpec& spec() const { return spec_; }
    /// The job's working directory.
    [[nodiscard]] const Scratch& folder() const { return folder_; }
    /// Its MPITAP_DIR, which is what the functions below inspect.
    [[nodiscard]] std::string traces() const;

    /// The launcher's command line and environment. To test `mpitap run`, take that of an
    /// untraced job and put words in front.
    [[nodiscard]] Command command() const;
    Outcome run() const { return test::run(command()); }
    [[nodiscard]] ChildProcess start() const { return ChildProcess(command()); }

    /// `mpitap ARGUMENTS...` in the job's working directory.
    Outcome mpitap(const Words& arguments) const;

    // These run `mpitap ARGUMENTS... TRACES` and throw if it fails.
    [[nodiscard]] std::string text(const Words& arguments) const;
    [[nodiscard]] nlohmann::json json(const Words& arguments) const;
    [[nodiscard]] Rows table(const Words& arguments, const std::string& name) const;
    /// The dump, without the tracer's flushes.
    [[nodiscard]] Rows events(const Words& options = {}) const;

private:
    JobSpec spec_;
    Scratch folder_;
    Scratch launcher_files_;
};

/// The rows of `dump --format jsonl`, without the tracer's flushes.
Rows parse_events(std::string_view jsonl);

}  // namespace mpitap::test
