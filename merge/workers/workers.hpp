// The processes that share one merge: this one alone, or the ranks of an MPI job.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace mpitap::workers {

/// All workers make the same calls in the same order, except write(), one call at a time.
/// Failures are system errors.
class Workers {
public:
    Workers() = default;
    Workers(const Workers&) = delete;
    Workers& operator=(const Workers&) = delete;
    virtual ~Workers() = default;

    [[nodiscard]] virtual std::size_t size() const = 0;
    /// Worker 0 leads.
    [[nodiscard]] virtual std::size_t worker() const = 0;

    /// Replaces the others' bytes with the leader's.
    virtual void broadcast(std::string& bytes) = 0;
    /// Every worker's bytes.
    virtual std::vector<std::string> share(std::string bytes) = 0;

    /// The file exists.
    virtual void open(const std::string& path) = 0;
    virtual void write(std::uint64_t offset, std::string_view bytes) = 0;
    /// Afterwards every worker can read all that any wrote.
    virtual void close() = 0;

    /// After a failure, ends every worker with exit status 1, since the others would wait for
    /// ever. Returns if there are no others.
    virtual void give_up() = 0;
};

std::unique_ptr<Workers> work_alone();

/// Null unless a launcher started this process as one of several.
const char* launching_mpi();

/// The ranks that a launcher started, if it started several; else this process alone. Only then
/// is any MPI loaded.
std::unique_ptr<Workers> join_launched_workers();

}  // namespace mpitap::workers

/// The entry point of the module for each MPI.
extern "C" mpitap::workers::Workers* mpitap_join_workers();
