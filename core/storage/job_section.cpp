#include "core/storage/job_section.hpp"

#include "core/storage/archive.hpp"
#include "core/storage/job_checks.hpp"
#include "core/storage/sections.hpp"
#include "core/storage/version_1.hpp"

// Boost looks for these in the namespace of the type.
namespace mpitap::inline model {

using storage::archive::fields;

template <typename Archive>
void serialize(Archive& archive, Site& site, unsigned /*version*/) {
    fields(archive, site.location, site.function, site.file, site.line, site.module, site.caller);
}

template <typename Archive>
void serialize(Archive& archive, Comm& comm, unsigned /*version*/) {
    fields(archive, comm.kind, comm.parent, comm.members, comm.remote, comm.name);
}

template <typename Archive>
void serialize(Archive& archive, Host& host, unsigned /*version*/) {
    fields(archive, host.name, host.offset_ns, host.drift_ppm, host.fitted, host.maybe_earlier_ns,
           host.maybe_later_ns, host.violations);
}

template <typename Archive>
void serialize(Archive& archive, Gap& gap, unsigned /*version*/) {
    fields(archive, gap.thread, gap.from_ns, gap.to_ns, gap.events);
}

template <typename Archive>
void serialize(Archive& archive, RankInfo& rank, unsigned /*version*/) {
    fields(archive, rank.present);
    if (rank.present) {
        std::vector<LateOutcome> unused;  // only format version 1 has any
        fields(archive, rank.selected, rank.running, rank.maybe_running, rank.host, rank.pid,
               rank.termination, rank.end_lost, rank.threads, rank.events, rank.first_ns,
               rank.last_ns, rank.gaps, unused, rank.troubles);
    }
}

template <typename Archive>
void serialize(Archive& archive, Launch& launch, unsigned /*version*/) {
    fields(archive, launch.command, launch.exit_status, launch.end_ns);
    storage::archive::mask_loaded(archive, launch.command);
}

template <typename Archive>
void serialize(Archive& archive, Job& job, unsigned /*version*/) {
    fields(archive, job.id, job.command, job.mpi_version, job.level, job.start_wall_ns,
           job.duration_ns, job.events, job.launch, job.observed_ns, job.ranks, job.hosts,
           job.sites, job.comms, job.names, job.troubles);
    storage::archive::mask_loaded(archive, job.command);
}

}  // namespace mpitap::inline model

namespace mpitap::storage {

std::string save_job(const Job& job) {
    std::string bytes;
    archive::save(job, bytes);
    return bytes;
}

std::optional<Job> load_job(const std::optional<std::string>& bytes) {
    Job job;
    try {
        archive::load(bytes ? std::string_view(*bytes) : "", job);
    } catch (const Error&) {
        return std::nullopt;
    }
    return is_consistent(job) ? std::optional(std::move(job)) : std::nullopt;
}

Job read_job(const File& file) {
    if (merged_file_version(file) == 1) {
        return Version1File(file).job();
    }
    std::optional<Job> job = load_job(Directory(file).read(job_section));
    if (!job) {
        refuse_without_job(file);
    }
    return std::move(*job);
}

}  // namespace mpitap::storage
