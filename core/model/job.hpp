// Everything in a merged trace besides its events. Times are nanoseconds from the job's start.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/model/definitions.hpp"

namespace mpitap::inline model {

struct Site {
    std::string location;  // "file:line", else "function+offset", else "module+offset"
    std::string function;  // demangled; may be empty
    std::string file;      // as the compiler saw it; may be empty
    std::uint32_t line = 0;
    std::string module;
    std::uint32_t caller = no_site;  // with MPITAP_CALLERS; always a smaller index
};

struct Comm {
    CommKind kind = CommKind::communicator;
    std::uint32_t parent = no_comm;
    RankList members;
    RankList remote;  // the other group of an inter-communicator; either may come first
    std::string name;
};

/// A clock domain: usually one host.
struct Host {
    std::string name;
    std::int64_t offset_ns = 0;  // what was added to its wall clock, at the start of the job
    double drift_ppm = 0;
    bool fitted = false;  // else it rests on the wall clock
    // How much earlier and later its events may truly be; none where nothing bounds that side.
    std::optional<std::int64_t> maybe_earlier_ns;
    std::optional<std::int64_t> maybe_later_ns;
    std::uint64_t violations = 0;
};

/// Events of one thread that are known to be lost.
struct Gap {
    std::uint32_t thread = 0;
    std::int64_t from_ns = 0;
    std::int64_t to_ns = never;
    std::optional<std::uint64_t> events;
};

struct RankInfo {
    bool present = false;  // else it left no files, and nothing below is known
    bool selected = true;
    bool running = false;        // known to be alive when its files were read
    bool maybe_running = false;  // it had not ended, on a host where that cannot be checked
    std::uint32_t host = 0;
    std::int32_t pid = 0;
    Termination termination;
    bool end_lost = false;  // its files stop early, so an unknown ending may have been any
    std::uint32_t threads = 0;
    std::uint64_t events = 0;
    std::int64_t first_ns = 0;
    std::int64_t last_ns = 0;  // its last sign of life
    std::vector<Gap> gaps;
    std::vector<std::string> troubles;  // from the tracer, and about its files
};

/// What `mpitap run` saw.
struct Launch {
    std::vector<std::string> command;
    std::optional<std::int32_t> exit_status;  // none while it runs
    std::optional<std::int64_t> end_ns;
};

/// Stands in for a name whose definition is lost.
inline constexpr const char* lost_name_text = "(name lost)";

struct Job {
    std::string id;  // tells runs apart
    std::vector<std::string> command;
    std::string mpi_version;
    Level level = Level::standard;
    std::int64_t start_wall_ns = 0;  // since 1970
    std::int64_t duration_ns = 0;    // to the last sign of life of any rank, or to seen_until()
    std::uint64_t events = 0;
    std::optional<Launch> launch;
    std::optional<std::int64_t> observed_ns;  // when its files were read, if it may still have run
    std::vector<RankInfo> ranks;              // one for each rank of the world
    std::vector<Host> hosts;
    std::vector<Site> sites;  // sites[no_site] is empty
    std::vector<Comm> comms;  // comms[world_comm] is the world
    std::vector<std::string> names;
    std::vector<std::string> troubles;  // those that belong to no one rank
};

/// Of a rank that recorded no termination: when it was found running, or else when its launcher
/// ended.
inline std::optional<std::int64_t> seen_until(const Job& job, const RankInfo& rank) {
    return rank.running ? job.observed_ns : job.launch ? job.launch->end_ns : std::nullopt;
}

}  // namespace mpitap::inline model
