// What a rank says about itself besides its events.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/rank_list.hpp"
#include "core/model/record.hpp"
#include "core/model/settings.hpp"

namespace mpitap::inline model {

/// One instant on all three clocks.
struct Anchor {
    std::int64_t ticks = 0;
    std::int64_t monotonic_ns = 0;
    std::int64_t wall_ns = 0;
};

/// Known before MPI starts.
struct Process {
    std::uint64_t id = 0;  // random; also in its vector file and in each block of events
    std::string job_key;   // equal on all ranks of a job, but it may recur
    std::string launcher;  // "hydra", "openmpi", "slurm", "pmix", or empty
    bool spawned = false;  // by MPI_Comm_spawn
    std::string host;
    std::string clock_domain;  // equal where ticks are: host, boot, time namespace, counter
    std::int32_t pid = 0;
    std::vector<std::string> command;
    Level level = Level::standard;
    Anchor start;
    /// The id of a parent that forked before MPI_Init. Its events until then are repeated here.
    std::uint64_t forked_from = 0;
};

/// The launcher's word at first, if it gave one; MPI's once it has started.
struct Membership {
    std::int32_t rank = absent;
    std::int32_t world_size = absent;
    bool confirmed = false;
    bool selected = true;  // by MPITAP_RANKS; if not, only its start and end are recorded
    std::string mpi_version;
};

struct ModuleDefinition {
    std::uint32_t id = 0;  // from 1
    std::string path;      // absolute
    std::string build_id;  // raw bytes; may be empty
    // For a module without a build id.
    std::int64_t file_bytes = 0;
    std::int64_t modified_ns = 0;
};

struct SiteDefinition {
    std::uint32_t id = no_site;      // from 1
    std::uint32_t module = 0;        // 0: in no file, and `address` is absolute
    std::uint64_t address = 0;       // the return address, less the module's load bias
    std::uint32_t caller = no_site;  // with MPITAP_CALLERS, the frame above; defined earlier
    // A line of a Python script has these instead of a module and an address.
    std::string file{};
    std::uint32_t line = 0;
    std::string function{};
};

enum class CommKind : std::uint8_t { communicator, window, file };

/// A communicator, window or file. A later definition of the same id replaces it.
struct CommDefinition {
    std::uint32_t id = world_comm;  // never reused
    std::uint64_t identity = 0;     // equal on all members, and only there
    CommKind kind = CommKind::communicator;
    std::uint32_t parent = no_comm;
    RankList members;  // the local group; `unknown_peer` for a process of another job
    RankList remote;   // of an inter-communicator
    std::string name;  // the program's name for it; a file's path
};

struct NameDefinition {
    std::uint32_t id = 0;  // from 0
    std::string text;
};

/// Only files of format version 1 have these, and they are read past.
struct LateOutcome {
    std::uint64_t request = no_request;
    std::uint32_t comm = no_comm;
    std::int32_t peer = absent;  // absent if it was cancelled
    std::int32_t tag = absent;
};

enum class Ending : std::uint8_t {
    unknown,  // still running, or killed
    finalized,
    aborted,
    exited,  // without finalize
};

struct Termination {
    Ending ending = Ending::unknown;
    std::int32_t code = 0;  // of MPI_Abort or exit

    [[nodiscard]] std::optional<std::int32_t> known_code() const {
        const bool has_code = ending == Ending::aborted || ending == Ending::exited;
        return has_code ? std::optional(code) : std::nullopt;
    }
};

/// Whatever has become known since the last such block. Later ones replace earlier ones.
struct Definitions {
    Anchor anchor;
    std::optional<Membership> membership;
    std::vector<ModuleDefinition> modules;
    std::vector<SiteDefinition> sites;
    std::vector<CommDefinition> comms;
    std::vector<NameDefinition> names;
    std::vector<LateOutcome> late_outcomes;
    std::vector<std::string> troubles;  // what the tracer could not do, as sentences
    std::optional<Termination> termination;
};

/// A stream is one thread's calls at one depth of nesting, in order of start.
struct StreamId {
    std::uint32_t thread = 0;
    std::uint32_t depth = 0;  // 1 in a callback, and so on

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the defaulted comparison
    auto operator<=>(const StreamId&) const = default;
};

/// Describes a block of events, so that it stands alone.
struct BlockInfo {
    std::uint64_t process = 0;
    std::int32_t rank = absent;
    std::int32_t world_size = absent;
    StreamId stream;
    std::uint64_t first_event = 0;  // events of the stream before it; a jump is a loss
    std::uint32_t events = 0;
    std::uint32_t records = 0;
    std::int64_t first_start = 0;
    std::int64_t last_start = 0;
    Anchor anchor;
};

}  // namespace mpitap::inline model
